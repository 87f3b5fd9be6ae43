# shellcheck shell=bash
# Installs pinned tools under $SPECORCH_TOOLS/$group. The install scripts source it.

# provide NAME PIN...: runs install_NAME in a new folder, unless these pins are there already.
provide() {
    local name=$1 dir="$SPECORCH_TOOLS/${group:?}/$1"
    shift
    [[ "$(cat "$dir/.installed" 2>/dev/null)" == "$*" ]] && return
    rm -rf "$dir"
    mkdir -p "$(dirname "$dir")"
    "install_$name" "$dir" "$@"
    echo "$*" >"$dir/.installed"
}

# provide_debian PACKAGE...: installs these on the machine itself, unless it has them all.
provide_debian() {
    dpkg --status "$@" >/dev/null 2>&1 && return
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=120)
    ((EUID == 0)) || apt=(sudo "${apt[@]}")
    "${apt[@]}" update
    "${apt[@]}" install --yes --no-install-recommends "$@"
}

install_js() {
    mkdir "$1"
    echo '{"private": true}' >"$1/package.json"
    npm install --prefix "$1" --save-exact --no-audit --no-fund --loglevel=error "${@:2}"
}

install_venv() {
    python3 -m venv "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

install_conda() {
    micromamba create --yes --quiet --prefix "$1" --channel conda-forge "${@:2}"
}
