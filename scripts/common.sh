# shellcheck shell=bash
# What the scripts share. Source it; it sets $root (the checkout) and $cache (downloads that checkouts share).
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
cache=${XDG_CACHE_HOME:-$HOME/.cache}/millrace

# Paths relative to the checkout let a second checkout use what the first compiled.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1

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

apt_get() { as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o DPkg::Lock::Timeout=300 "$@" >&2; }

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
    apt_get install --no-install-recommends "${missing[@]}"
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
