#!/bin/sh
# One run for each message:  millrace worker names -- examples/commands/greet.sh

name=$(cat)
if [ -z "$name" ]; then
    echo "there is nobody to greet" >&2
    exit 65
fi
printf 'Hello, %s! This is attempt %s.\n' "$name" "$MILLRACE_ATTEMPT"
