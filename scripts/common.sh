# shellcheck shell=bash
# What the scripts share. Source it; it sets $root (the checkout) and $cache (downloads that checkouts share).
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/millrace

export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

say() { printf '== %s\n' "$*" >&2; }

die() {
    printf '%s: %s\n' "${0##*/}" "$*" >&2
    exit 1
}

# usage STATUS: prints the comment at the top of the running script, and exits.
usage() {
    sed -n '2,/^[^#]/s/^# \?//p' "$0" >&$(($1 == 0 ? 1 : 2))
    exit "$1"
}

# is_among WORD CHOICE...
is_among() {
    local choice
    for choice in "${@:2}"; do [[ $choice != "$1" ]] || return 0; done
    return 1
}

as_root() {
    if ((EUID == 0)); then
        "$@"
    else
        command -v sudo >/dev/null || die "cannot run \"$*\": there is no sudo; run it as root"
        sudo "$@"
    fi
}

# Runs a command, and shows its output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\n' "$output" >&2
        die "this failed: $*"
    }
}

apt_get() { quietly as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@"; }

# Installs those of the Debian packages that are missing. Not for a package that brings a service.
install_packages() {
    command -v dpkg-query >/dev/null || die "this is not a Debian system; install the equivalents of: $*"
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]} > 0)) || return 0
    say "installing ${missing[*]}"
    apt_get update
    apt_get install --no-install-recommends --no-remove "${missing[@]}"
}

# Unpacks Debian packages into this folder. Their install scripts, which would enable and start a service, never run.
unpack_packages() {
    apt_get update
    apt-get -qq -o APT::Sandbox::User="$(id -un)" download "$@"
    local file
    for file in *.deb; do dpkg-deb --extract "$file" .; done
    rm ./*.deb
}

# Debian's npm conflicts with a Node.js from anywhere else.
install_node() { command -v npm >/dev/null || install_packages nodejs npm; }

# Debian 12's Go is too old to fetch the toolchain that a module asks for.
use_go() {
    if [[ $(go version 2>/dev/null) =~ go1\.([0-9]+) ]] && ((BASH_REMATCH[1] >= 21)); then return; fi
    provide go conda_forge go-nocgo=1.26
    PATH=$cache/go/env/bin:$PATH
}

# build PRESET [TARGET]: configures and builds in build/PRESET, on CMAKE_BUILD_PARALLEL_LEVEL cores or else on all.
build() {
    say "building ${2:-everything} in build/$1"
    quietly cmake -S "$root" --preset "$1"
    cmake --build "$root/build/$1" --target "${2:-all}" >&2
}

# provide FOLDER COMMAND...: has COMMAND fill $cache/FOLDER, which it finds itself in, unless it has done so before.
# Runs that meet here take turns, and a folder that was left half filled is begun again.
provide() {
    local folder=$cache/$1
    mkdir -p "$(dirname "$folder")"
    (
        flock 9
        [[ ! -e $folder/.complete ]] || exit 0
        say "installing $folder"
        rm -rf "$folder"
        mkdir "$folder"
        cd "$folder"
        "${@:2}" >&2
        touch .complete
    ) 9>"$folder.lock"
}

# conda_forge PACKAGE...: installs them in ./env.
conda_forge() {
    command -v micromamba >/dev/null ||
        die "$1 comes from conda-forge, and micromamba is not on PATH; install it as the" \
            "Mamba manual's \"Micromamba Installation\" says (it is one file)"
    quietly micromamba create --yes --prefix "$PWD/env" --override-channels --channel conda-forge "$@"
}

# Sets $scratch to a new folder, which goes when the script ends.
make_scratch() {
    scratch=$(mktemp -d -t millrace.XXXXXX)
    trap 'rm -rf "$scratch"' EXIT
}

# Keeps tests from the developer's own settings, which may name a real broker. Needs $scratch.
isolate() {
    local variable aws
    unset AMQP_URL MILLRACE_HANDLES MILLRACE_RUN
    for variable in "${!MILLRACE_@}"; do [[ $variable != *_URL ]] || unset "$variable"; done
    export MILLRACE_STATE_DIR=$scratch/state
    aws=$("$root/scripts/brokers" env)
    eval "$aws"
}
