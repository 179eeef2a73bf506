# shellcheck shell=sh disable=SC1090,SC2016,SC2317,SC3028,SC3044,SC3053,SC3056
# Runs one cell of a session in a shell of its own, so that `exit` and `set -e` end only the cell.
# The file $1 carries the folder, the exported variables and the functions from one to the next, and $2 is the input.
cordon_state=$1
exec <"$2"
set --
. "$cordon_state"
cordon_from=${OLDPWD-}
cd "${PWD-}" 2>/dev/null || cd /work || exit
OLDPWD=$cordon_from

cordon_save() {
	[ "${BASHPID-$$}" = $$ ] || return 0
	export PWD
	{ export -p && { [ -z "${BASH_VERSION-}" ] || cordon_save_more; }; } >|"$cordon_state"
}
# A function may need extglob to be read again, and a virtual environment's deactivate needs those variables.
cordon_save_more() {
	shopt -p extglob || :
	declare -p PWD "${!_OLD_VIRTUAL_@}"
	declare -f
}
trap '{ set +x; cordon_save; } 2>/dev/null' EXIT
trap 'exit 130' INT
# The cell may set a trap of its own in place of that one.
if [ -n "${BASH_VERSION-}" ]; then
	eval 'exit() { { local status=${1-$?}; set +x; cordon_save; } 2>/dev/null; builtin exit "$status"; }'
fi
. "$0"
{ set -- "$?"; set +x; } 2>/dev/null
exit "$1"
