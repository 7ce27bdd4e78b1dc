# shellcheck shell=bash
# Functions for the pages' commands. The test sets the variables.

bazel() {
  XDG_CACHE_HOME=$TOOL_CACHE "$CHECKOUT/tools/bazelw" --output_base="$OUTPUT_BASE" --max_idle_secs=120 \
    --host_jvm_args=-XX:TieredStopAtLevel=1 "$@"
}

# Creates a module in the current directory that depends on the rules, with a prebuilt binary.
new_module() {
  MODULE=$PWD
  touch BUILD.bazel
  cat >MODULE.bazel <<MODULE
bazel_dep(name = "platforms", version = "0.0.10")
bazel_dep(name = "rules_rewheel")
local_path_override(module_name = "rules_rewheel", path = "$RULES")
MODULE
}

# Generates each wheel that MODULE.bazel pins at an https URL, and pins the copy on the page's server.
serve_pins() { # DESCRIPTION
  local name
  while read -r name; do
    mkwheel "$CHECKOUT/testdata/wheels/$1" "$name" || return
    sed -i "s|\"https://[^\"]*/$name\": \"[^\"]*\"|\"$SERVER/$name\": \"$(sha256sum "$name" | cut -d' ' -f1)\"|" MODULE.bazel
  done < <(grep -oP '"https://[^"]*/\K[^"]*\.whl' MODULE.bazel)
}

clean_up() {
  jobs -p | xargs -r kill
  if [[ -n ${MODULE-} ]]; then (cd "$MODULE" && bazel clean --expunge); fi
}
trap clean_up EXIT
