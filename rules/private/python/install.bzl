"""The WheelUnpack action, which `wheel_library` and `patched_hub` share."""

load("//rules/private:arguments.bzl", "make_file_argument")
load("//rules/private:providers.bzl", "PatchedWheelInfo", "RecipeInfo")
load("//rules/private:run_rewheel.bzl", "run_rewheel")
load("//rules/private:toolchain.bzl", "TOOLCHAIN_TYPE")
load("//rules/private:upstream.bzl", "get_wheel_file")
load("//rules/private:wheel_name.bzl", "normalize_distribution", "parse_wheel_name")
load(":packages.bzl", "find_shared_libraries", "make_distribution", "make_package")
load(":py_info.bzl", "HAS_EXEC_TOOLS", "make_py_info")
load(":venv.bzl", "list_bytecode_paths", "make_tree_links")

visibility("//...")

_PYTHON_TOOLCHAIN_TYPE = Label("@bazel_tools//tools/python:toolchain_type")
_EXEC_TOOLS_TOOLCHAIN_TYPE = Label("@rules_python//python:exec_tools_toolchain_type")

_MARKERS_BY_CONSTRAINT = {
    "cpu:x86_64 os:linux": {"platform_machine": "x86_64"},
    "cpu:aarch64 os:linux": {"platform_machine": "aarch64"},
    "cpu:x86_64 os:macos": {"platform_machine": "x86_64"},
    "cpu:aarch64 os:macos": {"platform_machine": "arm64"},
    "os:linux": {"os_name": "posix", "platform_system": "Linux", "sys_platform": "linux"},
    "os:macos": {"os_name": "posix", "platform_system": "Darwin", "sys_platform": "darwin"},
    "os:windows": {"os_name": "nt", "platform_system": "Windows", "sys_platform": "win32"},
}

def _get_constraint_attribute(constraint):
    return "_" + constraint.replace(":", "_")

INSTALL_ATTRIBUTES = {
    _get_constraint_attribute(constraint): attr.label(default = "@platforms//" + constraint)
    for constraints in _MARKERS_BY_CONSTRAINT
    for constraint in constraints.split(" ")
}
INSTALL_TOOLCHAINS = [TOOLCHAIN_TYPE] + [
    config_common.toolchain_type(toolchain_type, mandatory = False)
    for toolchain_type in [_PYTHON_TOOLCHAIN_TYPE] + ([_EXEC_TOOLS_TOOLCHAIN_TYPE] if HAS_EXEC_TOOLS else [])
]

def _get_target_runtime(ctx):
    return getattr(ctx.toolchains[_PYTHON_TOOLCHAIN_TYPE], "py3_runtime", None)

def _get_python_version(runtime):
    version = getattr(runtime, "interpreter_version_info", None)
    return "%s.%s" % (version.major, version.minor) if getattr(version, "minor", None) != None else None

def _get_exec_runtime(ctx):
    """Returns the target's interpreter as built for the execution platform, or None."""
    tools = getattr(ctx.toolchains[_EXEC_TOOLS_TOOLCHAIN_TYPE], "exec_tools", None) if HAS_EXEC_TOOLS else None
    interpreter = getattr(tools, "exec_interpreter", None)
    if interpreter and platform_common.ToolchainInfo in interpreter:
        return getattr(interpreter[platform_common.ToolchainInfo], "py3_runtime", None)
    return None

def _get_bytecode_compiler(ctx, owner):
    """Returns the action's `arguments` and `inputs` for precompilation, and the bytecode's `cache_tag` if it is known."""
    target = _get_target_runtime(ctx)
    if not target:
        fail("%s: `precompile` requires a Python toolchain for the target platform; register one, or unset `precompile`" % owner)
    version, runtime = _get_python_version(target), _get_exec_runtime(ctx)
    if not runtime or _get_python_version(runtime) != version:
        runtime = target
    interpreter = make_file_argument("--python=", runtime.interpreter) if runtime.interpreter else "--python=" + runtime.interpreter_path
    return struct(
        arguments = [interpreter],
        inputs = runtime.files.to_list() if runtime.files else [],
        cache_tag = getattr(target, "pyc_tag", None) or version and "cpython-" + version.replace(".", ""),
    )

def _get_markers(ctx):
    markers = {}
    for constraints, values in _MARKERS_BY_CONSTRAINT.items():
        required = [getattr(ctx.attr, _get_constraint_attribute(constraint)) for constraint in constraints.split(" ")]
        if all([ctx.target_platform_has_constraint(target[platform_common.ConstraintValueInfo]) for target in required]):
            markers.update(values)
    version = _get_python_version(_get_target_runtime(ctx))
    if version:
        markers["python_version"] = version
    return markers

def _get_runfiles_path(ctx, file):
    return file.short_path.removeprefix("../") if file.short_path.startswith("../") else ctx.workspace_name + "/" + file.short_path

def _get_output_path(_ctx, file):
    return "external/" + file.short_path.removeprefix("../") if file.short_path.startswith("../") else file.short_path

def _get_relative_path(start, end):
    start, end = start.split("/"), end.split("/")
    common = [i for i in range(len(start) + 1) if start[:i] == end[:i]][-1]
    return "/".join([".."] * (len(start) - common) + end[common:])

def _link_neighbors(ctx, directory, tree, dependencies):
    """Returns the action's arguments for other wheels' shared libraries, and the symlinks that they reference."""
    arguments, links = [], {}
    for dependency in dependencies:
        if dependency.tree and dependency.tree.short_path != tree.short_path:
            # A sandbox copies the directory into the runfiles; elsewhere they link to it, and ".." leads into bazel-out.
            for root in {_get_relative_path(get_path(ctx, tree), get_path(ctx, dependency.tree)): None for get_path in (_get_runfiles_path, _get_output_path)}:
                arguments.append(make_file_argument("--neighbor-wheel=%s=" % root, dependency.wheel))
        for path, library in find_shared_libraries(dependency).items():
            if path not in links:
                links[path] = ctx.actions.declare_file("%s/linked/%s" % (directory, path))
                ctx.actions.symlink(output = links[path], target_file = library)
    return arguments + ["--neighbor-directory=../linked=" + name for name in {path.rpartition("/")[0]: None for path in links}], links.values()

def describe_wheel(target):
    """Returns a target's `wheel`, the `source` that it was patched from (or else the same File), its `link_wheels` and its `requirement_edits`."""
    wheel = get_wheel_file(target)
    return struct(
        wheel = wheel,
        source = target[PatchedWheelInfo].upstream if PatchedWheelInfo in target else wheel,
        link_wheels = target[RecipeInfo].recipe.get("link_wheels", []) if RecipeInfo in target else [],
        requirement_edits = target[PatchedWheelInfo].requirement_edits if PatchedWheelInfo in target else [],
    )

def declare_distribution(ctx, directory, wheel):
    """Declares the directory for a wheel, so that other wheels can refer to it before it is installed.

    Args:
        ctx: The rule's context.
        directory: The output directory for this wheel.
        wheel: The File.

    Returns:
        The result of `make_distribution`, for `install_wheel`.
    """
    name = parse_wheel_name(wheel.basename)
    return make_distribution(name.distribution, name.version, wheel = wheel, tree = ctx.actions.declare_directory(directory + "/site-packages"))

def install_wheel(ctx, directory, declared, *, owner, dependencies, upstream, link_wheels, ignore_requires, precompile, venv = None, dist_info = None):
    """Unpacks a wheel. The rule must have `INSTALL_ATTRIBUTES` and `INSTALL_TOOLCHAINS`.

    Args:
        ctx: The rule's context.
        directory: As given to `declare_distribution`.
        declared: The result of `declare_distribution`.
        owner: The Label that identifies the wheel in error messages.
        dependencies: The distribution of each transitive dependency.
        upstream: A wheel or METADATA File whose requirements need no check, or None.
        link_wheels: Files of wheels whose libraries this one needs.
        ignore_requires: Distributions that need no check.
        precompile: Whether to add bytecode.
        venv: In venv mode, a struct of the paths that a user has `declared`, and those `inherited` from upstream.
        dist_info: Two Files for copies of METADATA and entry_points.txt, or None.

    Returns:
        The wheel's package.
    """
    provided = [dependency.name for dependency in dependencies] + [normalize_distribution(name) for name in ignore_requires]
    for name in [parse_wheel_name(file.basename).distribution for file in link_wheels]:
        if name not in provided:
            fail("%s is linked to the libraries of %s, but no dependency provides it; add it to deps or, if it is installed separately, to ignore_requires" % (owner, name))

    wheel, tree = declared.wheel, declared.tree
    arguments = [make_file_argument("", wheel), make_file_argument("--output-dir=", tree)]
    if dist_info:
        arguments += [make_file_argument("--output-metadata=", dist_info[0]), make_file_argument("--output-entry-points=", dist_info[1])]
    if upstream:
        arguments.append(make_file_argument("--upstream=", upstream))
    arguments += ["--provided=%s=%s" % (dependency.name, dependency.version) for dependency in dependencies]
    arguments += ["--ignore-require=" + name for name in ignore_requires]
    arguments += ["--marker=%s=%s" % item for item in _get_markers(ctx).items()]

    compiler = _get_bytecode_compiler(ctx, owner) if precompile else struct(arguments = [], inputs = [], cache_tag = None)

    # With upstream's links, the wheel is in the environment like any other, and not on sys.path.
    in_venv = venv and venv.inherited
    tree_path, links, linked = _get_runfiles_path(ctx, tree), [], []
    if venv:
        arguments.append("--venv-target=%s" % owner)
        arguments += ["--declared-link=" + path for path in venv.declared] + ["--inherited-link=" + path for path in venv.inherited]
        dist_info_paths = ["%s-%s.dist-info" % (declared.name, declared.version)] if in_venv else []
        paths = venv.inherited + venv.declared
        bytecode_paths = list_bytecode_paths(paths, compiler.cache_tag) if compiler.cache_tag else []
        links = make_tree_links(paths + bytecode_paths + dist_info_paths, tree, tree_path, declared.name, owner)
    native_code = parse_wheel_name(wheel.basename).platform != ["any"]
    if native_code:
        neighbor_arguments, linked = _link_neighbors(ctx, directory, tree, dependencies)
        arguments += neighbor_arguments

    run_rewheel(
        ctx,
        verb = ["library"],
        arguments = arguments + compiler.arguments,
        inputs = compiler.inputs,
        outputs = [tree] + (dist_info or []),
        mnemonic = "WheelUnpack",
        progress_message = "Unpacking " + wheel.basename,
    )
    py_info = make_py_info(imports = [] if in_venv else [tree_path], uses_shared_libraries = native_code, venv_symlinks = links)
    return make_package(py_info, ctx.runfiles([tree] + linked), declared)
