#!/bin/sh
# Every scripted program is a link to this file, which starts the test executable as `actor::play`.
# The program's standard output travels on descriptor 3, so that libtest's own lines stay out of it.
SCRIPTED_PROGRAM=${0##*/} exec "$SUITE_EXECUTABLE" \
    --exact support::actor::play --ignored --nocapture -- "$@" 3>&1 >/dev/null
