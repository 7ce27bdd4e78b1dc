# shellcheck shell=bash
# The part of bazelw for machines that reach neither the Bazel Central Registry nor GitHub.
# Bazel comes from conda-forge, rules_go and Gazelle from the Go module proxy, and the modules
# that those load from Debian unstable. MODULE.bazel files need no change.

# Keep rules_go's version equal to that in MODULE.bazel. gazelle/v2 must be tagged on the same commit as
# gazelle, whose go.mod may require an older one.
go_sources=(
  rules_go=github.com/bazelbuild/rules_go@v0.66.0
  gazelle=github.com/bazelbuild/bazel-gazelle@v0.55.0
  gazelle/v2=github.com/bazel-contrib/bazel-gazelle/v2@v2.0.0-beta.3
)
# Each is MODULE=PACKAGE:DIRECTORY, with the directory under /usr/share/bazel.
debian_sources=(
  bazel_features=bazel-features:tools/features
  bazel_skylib=bazel-skylib:tools/skylib
  platforms=bazel-platforms:tools/platforms
  rules_cc=bazel-rules-cc:rules/cc
  rules_license=bazel-rules-license:rules/license
  rules_proto=bazel-rules-proto:rules/proto
  rules_python=bazel-rules-python:rules/python
  rules_shell=bazel-rules-shell:rules/shell
)
# Bazel rejects an override for a module outside the graph. These are in it only when Go is built
# from source, so they come from a registry on disk.
go_only_modules=(rules_go gazelle package_metadata)
# In the graph, but never loaded.
empty_modules=(apple_support buildozer protobuf rules_java rules_python zlib)

die() {
  echo "bazelw: $*" >&2
  exit 1
}

# Reads apt's configuration, which needs no package lists.
get_debian_mirror() {
  # shellcheck disable=SC2016 # apt expands the field
  apt-get indextargets --no-release-info --format '$(REPO_URI)' 2>/dev/null | grep -m1 '/debian/$' || true
}

# Configures apt for Debian unstable in DIR, without changing the system's configuration. Use it as apt-get -c DIR/apt.conf.
configure_debian_unstable() { # DIR
  local apt=$1
  mkdir -p "$apt/lists/partial" "$apt/empty"
  echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $(get_debian_mirror) unstable main" >"$apt/sources.list"
  cat >"$apt/apt.conf" <<CONF
Dir::Etc::SourceList "$apt/sources.list";
Dir::Etc::SourceParts "$apt/empty";
Dir::State::Lists "$apt/lists";
Dir::Cache "$apt/empty";
APT::Sandbox::User "$(id -un)";
Acquire::Languages "none";
Acquire::Retries "3";
CONF
  apt-get -qq -c "$apt/apt.conf" update
}

fetch_debian_modules() { # DIR
  local apt=$1/apt entry packages=()
  configure_debian_unstable "$apt"
  for entry in "${debian_sources[@]}"; do
    entry=${entry#*=}
    packages+=("${entry%:*}")
  done
  (cd "$apt" && apt-get -qq -c "$apt/apt.conf" download "${packages[@]}")
  for entry in "$apt"/*.deb; do dpkg-deb --extract "$entry" "$apt/files"; done
  for entry in "${debian_sources[@]}"; do mv "$apt/files/usr/share/bazel/${entry#*:}" "$1/${entry%=*}"; done
  rm -rf "$apt"
}

fetch_go_modules() { # DIR
  local entry
  for entry in "${go_sources[@]}"; do
    go -C / mod download "${entry#*=}"
    cp -R --no-preserve=mode "$(go env GOMODCACHE)/${entry#*=}" "$1/${entry%=*}"
  done
  # A Go module has no execute bits.
  find "$1/rules_go" "$1/gazelle" -regex '.*\.\(ba\)?sh' -exec chmod +x {} +
  # Bazel 7 does not apply --override_module to a dependency that has repo_name = None.
  sed -i '/^bazel_dep(.*repo_name = None/d' "$1/rules_go/MODULE.bazel"
  # Substitute the installed Go, whatever its version, for each SDK download.
  sed -i -e 's/= _go_download_sdk_impl,/= _go_host_sdk_impl,/' \
    -e 's/if ctx.attr.version and ctx.attr.version != version:/if False:/' "$1/rules_go/go/private/sdk.bzl"
  # Give a module's SDK one name, whether or not it is the root, so that the disk cache shares its standard library.
  sed -i 's/name = "main_" if module.is_root else module.name,/name = module.name or "main_",/' "$1/rules_go/go/private/extensions.bzl"
}

write_stubs() { # DIR
  local name
  # rules_go refers to a constraint and a feature that Debian's versions of these modules lack.
  grep -q '"aix"' "$1/platforms/os/BUILD" || echo 'constraint_value(name = "aix", constraint_setting = ":os")' >>"$1/platforms/os/BUILD"
  grep -q has_baseline_coverage_files "$1/bazel_features/features.bzl" ||
    sed -i '/^_rules = struct($/a\    instrumented_files_info_has_baseline_coverage_files = False,' "$1/bazel_features/features.bzl"
  for name in "${empty_modules[@]}"; do
    mkdir -p "$1/empty/$name"
    echo "module(name = \"$name\")" >"$1/empty/$name/MODULE.bazel"
  done
  # Keeps these in the graph on every version of Bazel, so that they can always be overridden.
  printf 'bazel_dep(name = "%s", version = "0")\n' apple_support bazel_features rules_license rules_proto rules_shell >>"$1/empty/protobuf/MODULE.bazel"
  # Gazelle declares a package_metadata target in each Go dependency, and rules_go loads its provider.
  mkdir -p "$1"/package_metadata/{providers,rules}
  echo 'module(name = "package_metadata")' >"$1/package_metadata/MODULE.bazel"
  touch "$1"/package_metadata/{providers,rules}/BUILD.bazel
  echo 'PackageMetadataInfo = provider()' >"$1/package_metadata/providers/package_metadata_info.bzl"
  cat >"$1/package_metadata/rules/package_metadata.bzl" <<'BZL'
def package_metadata(name, **kwargs):
    native.filegroup(name = name, applicable_licenses = [], visibility = kwargs.get("visibility"))
BZL
}

# Publishes each of go_only_modules under every version that some module requires.
write_registry() { # DIR FINAL_DIR CHECKOUT
  local name version entry
  for name in "${go_only_modules[@]}"; do
    while read -r version; do
      entry=$1/registry/modules/$name/$version
      mkdir -p "$entry"
      sed -e '/^module($/,/^)$/{/^ *version = /d}' -e "s/^module(/module(version = \"$version\", /" \
        "$1/$name/MODULE.bazel" >"$entry/MODULE.bazel"
      echo "{\"type\": \"local_path\", \"path\": \"$2/$name\"}" >"$entry/source.json"
    done < <(sed -n "s/^bazel_dep(name = \"$name\", version = \"\([^\"]*\)\".*/\1/p" "$1"/*/MODULE.bazel "$3/MODULE.bazel")
  done
  echo '{}' >"$1/registry/bazel_registry.json"
}

install_modules() { # DIR CHECKOUT
  local partial=$1.partial
  echo "bazelw: fetching Bazel modules from Debian and the Go module proxy"
  rm -rf "$partial"
  mkdir -p "$partial"
  fetch_debian_modules "$partial"
  fetch_go_modules "$partial"
  write_stubs "$partial"
  write_registry "$partial" "$1" "$2"
  printf 'allow %s\n' 127.0.0.1 localhost >"$partial/downloader.cfg"
  echo 'block *' >>"$partial/downloader.cfg"
  mv "$partial" "$1"
}

install_bazel() { # PREFIX VERSION
  local url helper workspace=$1/empty_module
  echo "bazelw: installing Bazel $2 from conda-forge"
  url=$(micromamba search --json -c conda-forge "bazel=$2" | sed -n '/"url":/{s/.*"url": "\([^"]*\)".*/\1/p;q}') || true
  [[ -n $url ]] || die "conda-forge has no Bazel $2; 7.7.1, 8.7.0 and 9.0.0 are known to work"
  rm -rf "$1"
  # Bazel 8.7.0's package depends on an unpublished package. Installing by URL bypasses the solver.
  micromamba create -qy -p "$1" -c conda-forge 'openjdk>=21' libabseil=20260107 libgrpc=1.78 libprotobuf=6.33.5 patchelf
  micromamba install -qy -p "$1" "$url"

  # Bazel unpacks helpers whose RPATH names the package builder's directory. Its integrity check compares only mtimes.
  mkdir "$workspace"
  : >"$workspace/MODULE.bazel"
  (cd "$workspace" && "$1/bin/bazel-real" --batch --ignore_all_rc_files --install_base="$1/install" \
    --output_user_root="$workspace.out" version >/dev/null 2>&1)
  rm -rf "$workspace" "$workspace.out"
  for helper in "$1"/install/{build-runfiles,daemonize,linux-sandbox,process-wrapper}; do
    [[ -f $helper ]] || continue
    cp -p "$helper" "$helper.new"
    "$1/bin/patchelf" --force-rpath --set-rpath "$1/lib" "$helper.new"
    touch -r "$helper" "$helper.new"
    mv "$helper.new" "$helper"
  done
  : >"$1/installed"
}

print_bazelrc() { # CACHE MODULES VERSION GOROOT
  local real=(bazel_features bazel_skylib platforms rules_cc rules_license rules_proto rules_shell)
  local empty=(apple_support buildozer protobuf rules_java zlib) name
  # Debian's rules_python is too old for Bazel 8 and later.
  if [[ $3 == 7.* ]]; then real+=(rules_python); else empty+=(rules_python); fi
  for name in "${real[@]}"; do echo "common '--override_module=$name=$2/$name'"; done
  for name in "${empty[@]}"; do echo "common '--override_module=$name=$2/empty/$name'"; done
  if [[ $3 == 7.* ]]; then
    echo "common --noenable_workspace '--experimental_downloader_config=$2/downloader.cfg'"
  else
    echo "common --incompatible_autoload_externally= '--downloader_config=$2/downloader.cfg'"
    echo "common --repo_env=BAZEL_DO_NOT_DETECT_CPP_TOOLCHAIN=1"
  fi
  # A lock file generated from these modules would be invalid on other machines.
  echo "common '--registry=file://${2// /%20}/registry' --lockfile_mode=off --check_direct_dependencies=off"
  echo "common '--repo_env=GOROOT=$4' --repo_env=GO_REPOSITORY_USE_HOST_CACHE=1"
  echo "common '--disk_cache=$1/disk_cache' --experimental_disk_cache_gc_max_size=10G"
  # The sandbox has a /tmp of its own, which would hide a cache that is under the real one.
  echo "build '--sandbox_add_mount_pair=$1'"
}

exec_offline_bazel() { # CACHE VERSION CHECKOUT ARGUMENT...
  local cache=$1 version=$2 checkout=$3 prefix=$1/bazel-$2 goroot modules bazelrc
  shift 3
  command -v go >/dev/null || die "the offline setup needs Go on PATH"
  goroot=$(go -C "$checkout" env GOROOT)
  # Both names contain a checksum of their inputs, so that a change invalidates the cached copy.
  modules=$cache/modules-$(declare -f fetch_go_modules write_stubs write_registry |
    cat - <(echo "${go_sources[@]}" "${debian_sources[@]}") | cksum | cut -d' ' -f1)
  bazelrc=$prefix/$(print_bazelrc "$cache" "$modules" "$version" "$goroot" | cksum | cut -d' ' -f1).bazelrc
  export JAVA_HOME=$prefix/lib/jvm

  if [[ ! -f $bazelrc || ! -d $modules ]]; then
    mkdir -p "$cache"
    (
      flock 9
      [[ -d $modules ]] || install_modules "$modules" "$checkout"
      [[ -f $prefix/installed ]] || install_bazel "$prefix" "$version"
      print_bazelrc "$cache" "$modules" "$version" "$goroot" >"$bazelrc.partial"
      mv "$bazelrc.partial" "$bazelrc"
    ) >&2 9>"$cache/lock"
  fi
  exec "$prefix/bin/bazel-real" --install_base="$prefix/install" --output_user_root="$cache/output-$version" \
    --bazelrc="$bazelrc" "$@"
}
