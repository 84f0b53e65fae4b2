# shellcheck shell=bash
# Functions that the other scripts share. Sourcing this file changes to the project's root.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Automake allows no separate build directory once the source directory has been configured.
if [[ -e config.status ]]; then BUILD_DIR=.; else BUILD_DIR=build; fi
export BUILD_DIR

run_apt_get() {
    local sudo_prefix=()
    ((EUID == 0)) || sudo_prefix=(sudo)
    "${sudo_prefix[@]}" apt-get update -qq
    "${sudo_prefix[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get -qq --yes --no-install-recommends "$@"
}

install_packages() {
    local package missing=()
    for package; do
        [[ $(dpkg-query -Wf '${db:Status-Status}' "$package" 2>&1) == installed ]] ||
            missing+=("$package")
    done
    ((${#missing[@]} == 0)) || run_apt_get install "${missing[@]}"
}

# debian/control is the only list of the build's dependencies.
install_build_packages() {
    dpkg-checkbuilddeps 2>/dev/null || run_apt_get build-dep ./
}

# install_python_packages VENV_DIRECTORY GROUP
# Installs the latest releases of a dependency group of pyproject.toml.
install_python_packages() {
    install_packages python3-venv
    [[ -x $1/bin/pip ]] || /usr/bin/python3 -m venv "$1"
    "$1/bin/pip" install --quiet --upgrade pip
    "$1/bin/pip" install --quiet --upgrade --group "$2"
}

# build_project BUILD_DIRECTORY [CONFIGURE_OPTION]...
build_project() {
    local directory=$1 source_directory=$PWD
    shift
    [[ -x configure ]] || autoreconf --install
    mkdir -p "$directory"
    if [[ ! -e $directory/Makefile ]] || (($#)); then
        (cd "$directory" && "$source_directory/configure" --quiet "$@")
    fi
    make --silent -C "$directory" -j "$(nproc)"
}

# run_unit_tests BUILD_DIRECTORY [MAKE_ARGUMENT]...
run_unit_tests() {
    make --silent -C "$1" -j "$(nproc)" check VERBOSE=1 "${@:2}"
}

# run_system_tests BUILD_DIRECTORY [PYTEST_OPTION]...
# A third worker uses the time in which the others wait for a disk, a browser or Slurm.
run_system_tests() {
    OMP_NUM_THREADS=1 COSMOD_BUILD=$1 .venv/bin/pytest --quiet --numprocesses=3 --dist=loadfile \
        "${@:2}"
}
