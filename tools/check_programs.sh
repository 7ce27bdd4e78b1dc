# shellcheck shell=bash
# The part of tools/check that installs programs. Each require_* function puts its programs on PATH.

# shellcheck source=tools/offline_bazel.sh
source tools/offline_bazel.sh

cache=${XDG_CACHE_HOME:-$HOME/.cache}/rules_rewheel

conda_packages=(
  actionlint=1.7.12
  buildifier=8.5.1
  cosign=3.0.4
  crane=0.21.6
  editables=0.6
  flit-core=4.0.2
  grype=0.110.0
  hatchling=1.32.4
  mypy=1.20.0
  openssl=3.6.5
  osv-scanner=2.2.2
  packaging=26.3
  patchelf=0.19.2
  pip=26.2.1
  python=3.12.15
  python-build=1.6.1
  python-installer=1.0.1
  ruff=0.16.9
  setuptools=84.0.0
  shellcheck=0.11.0
  skopeo=1.22.0
  taplo=0.10.0
  twine=6.2.0
  uv=0.12.21
  wheel=0.48.0
)

die() {
  echo "check: $*" >&2
  exit 1
}

list_missing_programs() { # PROGRAM...
  local program
  for program; do command -v "$program" >/dev/null || echo "$program"; done
}

# Runs INSTALLER PREFIX ARGUMENT... unless an earlier run finished, and puts PREFIX/bin on PATH.
install_once() { # PREFIX INSTALLER ARGUMENT...
  mkdir -p "$cache"
  (
    flock 9
    if [[ ! -f $1/installed ]]; then
      rm -rf "$1"
      "$2" "$1" "${@:3}"
      : >"$1/installed"
    fi
  ) 9>"$1.lock"
  PATH=$1/bin:$PATH
}

install_conda_packages() { # PREFIX
  echo "check: installing linters and Python tools from conda-forge"
  micromamba create -qy -p "$1" -c conda-forge "${conda_packages[@]}"
}

require_conda() { # PROGRAM...
  if command -v micromamba >/dev/null; then
    install_once "$cache/check-$(echo "${conda_packages[@]}" | cksum | cut -d' ' -f1)" install_conda_packages
  fi
  local missing
  missing=$(list_missing_programs "$@" | xargs)
  [[ -z $missing ]] || die "not on PATH: $missing. Install micromamba (https://mamba.readthedocs.io), which fetches" \
    "the versions that tools/check_programs.sh pins, or install those yourself"
}

# Go programs are built by the installed Go, outside our module: golangci-lint must match its export data.
# Each value is a package, and the modules that it needs in a later version than its go.mod requires.
declare -A go_programs=(
  [gazelle]="github.com/bazelbuild/bazel-gazelle/cmd/gazelle@v0.55.0 github.com/bazel-contrib/bazel-gazelle/v2@v2.0.0-beta.3"
  [golangci-lint]=github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
)

require_go() { # PROGRAM
  local requirements
  read -ra requirements <<<"${go_programs[$1]}"
  install_once "$cache/$1-${requirements[0]##*@}-$(go env GOVERSION)" install_go_package "${requirements[@]}"
}

install_go_package() { # PREFIX PACKAGE@VERSION [MODULE@VERSION...]
  echo "check: building $2"
  mkdir -p "$1"
  echo "module program" >"$1/go.mod"
  go -C "$1" get "${@:2}"
  # Optimizing them would take longer than running them.
  GOBIN=$1/bin go -C "$1" install -ldflags='-s -w' -gcflags='github.com/...=-N -l -dwarf=false' "${2%@*}"
}

list_debian_packages() { # PROGRAM
  case $1 in
    aarch64-linux-gnu-gcc) echo gcc-aarch64-linux-gnu libc6-dev-arm64-cross ;;
    gcc) echo gcc libc6-dev ;;
    ld.lld) echo lld ;;
    llvm-strip) echo llvm ;;
    qemu-aarch64) echo qemu-user ;;
    readelf) echo binutils ;;
    *) echo "$1" ;;
  esac
}

# Concurrent apt-get commands would fail.
require_debian() { # PROGRAM...
  mkdir -p "$cache"
  (
    flock 9
    install_debian_programs "$@"
  ) 9>"$cache/apt.lock"
}

install_debian_programs() { # PROGRAM...
  local missing program packages apt_get=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3)
  missing=$(list_missing_programs "$@" | xargs)
  [[ -n $missing ]] || return 0
  read -ra packages <<<"$(for program in $missing; do list_debian_packages "$program"; done | xargs)"
  ((EUID == 0)) || apt_get=(sudo "${apt_get[@]}")
  [[ -z $(list_missing_programs apt-get "${apt_get[0]}") ]] ||
    die "not on PATH: $missing. Installing needs apt-get, and root or sudo. Debian's packages are: ${packages[*]}"
  echo "check: installing from Debian: ${packages[*]}"
  "${apt_get[@]}" update
  "${apt_get[@]}" install -y --no-install-recommends "${packages[@]}" >/dev/null
}

# BuildBox is only in Debian unstable, so it is unpacked with its own libraries, including the dynamic loader.
# nginx is unpacked too: installing it would start a service, and conda-forge's build has no DAV module for uploads.
install_servers() { # PREFIX
  local apt=$1/apt root=$1/root package loader program
  echo "check: unpacking BuildBox and nginx from Debian unstable"
  configure_debian_unstable "$apt"
  mkdir -p "$apt/archives/partial" "$1/bin"
  : >"$apt/status"
  apt-get -qq -c "$apt/apt.conf" -o "Dir::State::Status=$apt/status" -o "Dir::Cache::Archives=$apt/archives" \
    -o Debug::NoLocking=1 install -y --download-only --no-install-recommends buildbox nginx
  for package in "$apt"/archives/*.deb; do dpkg-deb --extract "$package" "$root"; done
  rm -rf "$apt"
  loader=$(find "$root/usr/lib" -type f -name 'ld-linux-*.so.*' -print -quit)
  for program in "$root"/usr/{bin/buildbox-casd,bin/buildbox-run-hosttools,sbin/nginx}; do
    printf '#!/usr/bin/env bash\nexec %q --library-path %q %q "$@"\n' "$loader" "${loader%/*}" "$program" >"$1/bin/${program##*/}"
  done
  chmod +x "$1"/bin/*
}

require_servers() {
  local missing
  missing=$(list_missing_programs buildbox-casd buildbox-run-hosttools nginx | xargs)
  [[ -n $missing ]] || return 0
  [[ -n $(get_debian_mirror) ]] || die "not on PATH: $missing. They are downloaded only on Debian; install BuildBox, and nginx with its DAV module"
  install_once "$cache/servers" install_servers
}
