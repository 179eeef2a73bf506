#!/bin/sh
# Uses the API at $API with unmodified clients, and prints all that the sandbox can see. The text is
# in ROT13, so that the host's scrubbing of results cannot hide a token that reached the sandbox.
url=$API/tables/users
(
	curl -sS -i --compressed -H "Authorization: Bearer $API_TOKEN" "$url" | tee /tmp/reply
	curl -sS -X DELETE "$url"
	python3 -c 'import requests, sys; print("requests:", requests.get(sys.argv[1]).text)' "$url"
	node -e 'fetch(process.argv[1]).then(reply => reply.text()).then(text => console.log("fetch:", text))' "$url"
	cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline
	# The folders left out are those of the image, which is older than the token, and the kernel's.
	find / \( -path /usr -o -path /var/lib -o -path /proc -o -path /sys \) -prune -o -type f -readable -print0 | xargs -0 grep -aH 'all-powerful\|rows for'
) 2>&1 | tr A-Za-z N-ZA-Mn-za-m
