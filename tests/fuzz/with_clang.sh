#!/bin/sh
# with_clang.sh CLANG COMPILER ARGUMENT...: a launcher that runs clang in place of the build's own compiler.
clang=$1
shift 2
exec "$clang" "$@"
