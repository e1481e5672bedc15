#!/bin/sh
# Makes sure that the console's tests have a Chromium, or says why they will be skipped.
set -eu

have_chromium() {
    command -v "${CHROMIUM:-chromium}" >/dev/null
}

# Debian's package needs root, which is never asked for.
from_debian() {
    [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null || return 1
    echo "Installing Debian's chromium" >&2
    apt-get update -qq &&
        DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends chromium >/dev/null
}

have_chromium || { from_debian && have_chromium; } || {
    echo "Chromium is not installed, and could not be. Run 'sudo apt-get install chromium'," >&2
    echo "or set CHROMIUM to the path of a Chromium or Chrome." >&2
    [ "${CI:-}" != true ] || exit 1
    echo "The console's tests will be skipped." >&2
}
