#!/bin/sh
# search.sh PATTERN OPTION... -- PATH...
#
# This is the command of search_files. The matches go to stdout. The files in /out let the host say
# what the search has missed.
pattern=$1
shift

# Sorting also means one thread, which keeps the lines of ripgrep's log whole.
walk='rg --no-config --hidden --sort=path --null --with-filename'
search="$walk --line-number --max-columns=500 --max-columns-preview"

{
	# A text file gets the count 1 if a line of it is not UTF-8, and otherwise 0. A binary file gets none.
	$walk --count --include-zero --max-count=1 --invert-match --regexp '^.*$' "$@" >/out/counts
	# shellcheck disable=SC2016,SC2086 # $1 is ripgrep's, and $search is a list of words.
	rg --no-config --text --only-matching --replace '$1' '(?-u)^(/.*)\x001$' /out/counts |
		xargs --no-run-if-empty --delimiter='\n' $search --encoding=windows-1252 --regexp "$pattern" -- >/out/latin
} 2>/dev/null &
$search --regexp "$pattern" "$@"
status=$?
$walk --files --debug "$@" 2>&1 >/out/files |
	rg --no-config --text --only-matching 'ignoring /.*: (Ignore\(IgnoreMatch\(Gitignore|failed to pass subject filter)' >/out/ignored
wait
exit "$status"
