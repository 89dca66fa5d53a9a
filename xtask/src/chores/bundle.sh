#!/bin/sh
# Runs the bundled tests on the device that `Queue::auto()` picks. Arguments go to the test
# programs; with none, the examples run too. LIMIT is each process's time limit in seconds.
work=$(mktemp -d) || exit
trap 'rm -rf "$work"' EXIT
tar -xzf "$(dirname "$0")/programs.tar.gz" -C "$work" && cd "$work" || exit
CL_TEST_SKIPS=$work/skips
: >"$CL_TEST_SKIPS"
export CL_TEST_SKIPS
limit=${LIMIT:-240}
failed=

for suite in drivers faults; do
    echo "=== $suite"
    timeout -k 5 "$limit" "deps/$suite" "$@" || failed="$failed $suite"
done

[ $# -eq 0 ] && for example in examples/*; do
    echo "=== $example"
    if output=$(timeout -k 5 "$limit" "$example" 2>&1); then
        echo "$output" | head -n 5
    elif reason=$(echo "$output" | grep '^Error: .*@UNSUPPORTED@'); then
        printf '%s\t%s\n' "$example" "$reason" >>"$CL_TEST_SKIPS"
    else
        echo "$output" | tail -n 30
        failed="$failed $example"
    fi
done

echo "Skipped:"
sort -u "$CL_TEST_SKIPS"
echo "Failed:${failed:- nothing}"
[ -z "$failed" ]
