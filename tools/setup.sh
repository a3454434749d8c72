# shellcheck shell=bash
# Sourced by tools/demo and tools/check, which it leaves in the project's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit

# shellcheck disable=SC2034 # The scripts that source this use it.
build_packages=(r-base-dev r-cran-rcpp r-cran-rcppeigen r-cran-cli ocl-icd-libopencl1)

# Installs those of the Debian packages that are missing. Elsewhere it says what is needed.
install_packages() {
  if ! command -v apt-get >/dev/null; then
    echo "This is not Debian or Ubuntu, so nothing is installed for you. You need R 4.2 or later,"
    echo "a C++17 compiler (Rtools on Windows, Xcode's tools on macOS) and the like of these,"
    echo "where r-cran-NAME is the R package NAME: $*"
    return
  fi
  local name missing=() as_root=()
  for name in "$@"; do
    [[ $(dpkg-query -W -f '${Status}' "$name" 2>/dev/null) == *' installed' ]] || missing+=("$name")
  done
  ((${#missing[@]} > 0)) || return 0
  ((EUID == 0)) || as_root=(sudo)
  echo "Installing ${missing[*]}"
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
}

cores=$(getconf _NPROCESSORS_ONLN)
export MAKEFLAGS=${MAKEFLAGS:--j$cores}
