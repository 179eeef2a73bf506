#!/bin/sh
# npm installs into the nearest folder that has a package.json or a node_modules. Outside a project
# that would be the root of this image, which is read-only.
dir=$PWD
until [ -z "$dir" ] || [ -e "$dir/package.json" ] || [ -d "$dir/node_modules" ]; do
	dir=${dir%/*}
done
case " $* " in
*" install "* | *" i "* | *" add "*) [ -n "$dir" ] || mkdir -p node_modules ;;
esac
exec /opt/npm/npm "$@"
