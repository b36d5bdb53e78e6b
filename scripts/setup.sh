# shellcheck shell=bash
# Gets a machine ready: sourced by the scripts beside it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

# What is slow to make and keyed by its content is kept for every clone: ccache is told to hash no
# absolute path, and the other caches are in this folder.
export CCACHE_BASEDIR=$root CCACHE_NOHASHDIR=1
# shellcheck disable=SC2034 # For the scripts that source this one.
shared_cache=${XDG_CACHE_HOME:-${HOME:-$root/build}/.cache}/firth-development

say() { printf '%s\n' "$*" >&2; }

uses_apt() {
  command -v apt-get >/dev/null && command -v dpkg-query >/dev/null
}

# is_installed PACKAGE EVIDENCE, the columns of packages.txt.
is_installed() {
  if uses_apt; then
    [[ $(dpkg-query --show --showformat='${db:Status-Status} ' "$1" 2>/dev/null) =~ (^| )installed ]]
  elif [[ $2 == '<'* ]]; then
    printf '#if !__has_include(%s)\n#error\n#endif\n' "$2" | "${CXX:-c++}" -E -x c++ - &>/dev/null
  else
    [[ $2 == - ]] || command -v "$2" >/dev/null
  fi
}

# missing_packages GROUP...: one name a line.
missing_packages() {
  local release group package evidence lacking
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release 2>/dev/null || true)
  while read -r group package evidence lacking; do
    [[ " $* " == *" $group "* && " $lacking " != *" ${release:-unknown} "* ]] || continue
    is_installed "$package" "$evidence" || echo "$package"
  done <"$root/scripts/packages.txt" | sort -u
}

as_root() {
  local sudo=()
  ((EUID == 0)) || sudo=(sudo)
  "${sudo[@]}" env DEBIAN_FRONTEND=noninteractive "$@" </dev/null
}

# install_packages GROUP...: installs what is missing of these groups of packages.txt. Where it
# cannot, it lists them and fails.
install_packages() {
  local missing
  missing=$(missing_packages "$@" | xargs)
  [[ -n $missing ]] || return 0

  if ! uses_apt; then
    say "Install these with your package manager (the names are Debian's), then run this again:"
    say "  $missing"
    return 1
  fi
  if ((EUID != 0)) && ! command -v sudo >/dev/null; then
    say "Packages are missing, and there is no sudo. Run this as root, then try again:"
    say "  apt-get update && apt-get install --no-install-recommends $missing"
    return 1
  fi
  say "Installing with $( ((EUID == 0)) || echo 'sudo ')apt-get: $missing"
  # One unreachable third-party repository fails the update, but need not fail the installation.
  as_root apt-get -qq update >&2 || true
  # shellcheck disable=SC2086 # One word for each package.
  as_root apt-get -qq install --no-install-recommends $missing >&2
}

# locked NAME COMMAND...: waits until no other command of that name is running in this clone.
locked() (
  mkdir -p "$root/build/locks"
  exec 9>"$root/build/locks/$1"
  if command -v flock >/dev/null; then flock 9; fi
  "${@:2}" 9>&-
)

update_venv() {
  local venv=$root/build/venv requirements=$root/scripts/requirements.txt
  cmp -s "$requirements" "$venv/requirements.txt" && return
  say "Installing the Python packages of scripts/requirements.txt into build/venv"
  python3 -m venv "$venv" &&
    "$venv/bin/python" -m pip install --quiet --no-compile --requirement "$requirements" >&2 &&
    cp "$requirements" "$venv/requirements.txt"
}

# Brings build/venv up to date with requirements.txt, and puts it first on PATH.
use_python() {
  locked venv update_venv
  PATH=$root/build/venv/bin:$PATH
  # Modules are compiled when first imported. If that were not kept, each process that imports SciPy
  # or MNE would spend seconds on it.
  unset PYTHONDONTWRITEBYTECODE
}

# CMake's options for building the Python module against build/venv.
# shellcheck disable=SC2034 # For the scripts that source this one.
with_module=(-DFIRTH_BUILD_PYTHON=ON -DPython_EXECUTABLE="$root/build/venv/bin/python")

# Makes the folder $scratch, which is removed at exit. Copies of the source that are built in it, as
# by pip, get from ccache what this clone has compiled.
use_scratch_folder() {
  scratch=$(mktemp -d)
  trap 'rm -rf "$scratch"' EXIT
  # scikit-build-core would otherwise call the same compiler by another name.
  export TMPDIR=$scratch CCACHE_BASEDIR=$scratch CXX=${CXX:-c++}
}

# quietly COMMAND...: shows the command's output only if it fails.
quietly() {
  local output
  output=$("$@" 2>&1) || {
    say "$output"
    return 1
  }
}

# build_release TARGET...: builds into build/release, with nothing on standard output.
build_release() (
  cd "$root" || return
  # A first build leaves the tests out, so that it needs none of their packages.
  local options=()
  [[ -f build/release/CMakeCache.txt ]] || options=(-DFIRTH_BUILD_TESTS=OFF)
  quietly cmake --preset release "${options[@]}"
  cmake --build --preset release --target "$@" >&2
)
