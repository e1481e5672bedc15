#!/bin/sh
# Makes sure that the tests can start PostgreSQL and Temporal's development server.
# What is missing is installed from conda-forge into .tools/, which git ignores.
set -eu
cd "$(dirname "$0")/.."

have() {
    command -v "$1" >/dev/null || [ -x ".tools/$2/bin/$1" ]
}

have_postgres() {
    for program in /usr/lib/postgresql/*/bin/initdb; do
        [ -x "$program" ] && return
    done
    have initdb postgresql
}

from_conda_forge() {
    command -v micromamba >/dev/null || return 1
    echo "Installing $1 into .tools/$1" >&2
    micromamba create --yes --quiet --prefix "$PWD/.tools/$1" \
        --override-channels --channel conda-forge "$1"
}

# Only CI's machine is ours to install system packages on.
from_debian() {
    [ "${CI:-}" = true ] && [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null &&
        apt-get update -qq && DEBIAN_FRONTEND=noninteractive apt-get install -qq "$1"
}

lacking() {
    echo "$1 is not installed, and could not be. Put it or micromamba on PATH." >&2
    [ "${CI:-}" != true ] || exit 1
    echo "Its tests will be skipped." >&2
}

have_postgres || from_debian postgresql || from_conda_forge postgresql || lacking PostgreSQL
have temporal temporalio-cli || from_conda_forge temporalio-cli || lacking "Temporal's CLI"
