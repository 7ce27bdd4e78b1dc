"""Fetches exactly the modules of our go.mod, with our own SDK.

Gazelle's `go_deps` selects one version of each module for all Bazel modules, so a consumer's go.mod
could change the encoder, and with it a wheel's hash. It also runs the root module's SDK, and fails
for everyone if that is older than a go.mod requires.
"""

load("@rules_go//go:deps.bzl", "go_download_sdk")
load(":version.bzl", "GO_VERSION")

visibility("private")

# A library has the files of all these, and rules_go filters them. Empty values select the host.
_PLATFORMS = [("", "")] + [(os, architecture) for os in ("darwin", "linux", "windows") for architecture in ("amd64", "arm64")]
_LIST_FIELDS = ["EmbedFiles", "GoFiles", "HFiles", "Imports", "SFiles"]

_LIBRARY = """\
load("@rules_go//go:def.bzl", "go_library")

go_library(
    name = {name},
    srcs = {srcs},
    embedsrcs = {embedsrcs},
    importpath = {importpath},
    visibility = ["//visibility:public"],
    deps = {deps},
)
"""

# Gazelle's naming conventions, which the generated BUILD files under tools/ follow.

def _get_repository_name(module):
    host, _, path = module.lower().partition("/")
    return "_".join(reversed(host.split(".")) + [path]).strip("_").replace("/", "_").replace("-", "_").replace(".", "_")

def _get_library_name(package):
    components = package.split("/")
    has_major_version = components[-1].startswith("v") and components[-1][1:].isdigit()
    return components[-2 if has_major_version else -1].replace(".", "_")

def _get_directory(package, module):
    return package.removeprefix(module).removeprefix("/")

def _get_library_label(package, modules):
    """Returns None for a package that none of `modules` provides, such as one of the standard library."""
    providers = [module for module in modules if (package + "/").startswith(module + "/")]
    if not providers:
        return None
    module = max(providers)
    return "@%s//%s:%s" % (_get_repository_name(module), _get_directory(package, module), _get_library_name(package))

def _run_go(ctx, arguments, **environment):
    """Runs the SDK's go command, which inherits the user's proxy settings, and returns its standard output."""
    root = ctx.path(ctx.attr.sdk).dirname
    environment |= {"CGO_ENABLED": "0", "GO111MODULE": "on", "GOFLAGS": "-modcacherw", "GOROOT": str(root), "GOTOOLCHAIN": "local", "GOWORK": "off"}
    if ctx.getenv("GO_REPOSITORY_USE_HOST_CACHE") != "1":
        environment |= {name: str(ctx.path("_cache/" + name)) for name in ("GOCACHE", "GOMODCACHE", "GOPATH")}
    result = ctx.execute([root.get_child("bin", "go.exe" if ctx.os.name.startswith("windows") else "go")] + arguments, environment = environment)
    if result.return_code:
        fail("go %s failed:\n%s%s" % (" ".join(arguments), result.stdout, result.stderr))
    return result.stdout

def _go_module_impl(ctx):
    module = ctx.attr.path
    release = module + "@" + ctx.attr.version
    ctx.file("go.mod", "module download\n")
    download = json.decode(_run_go(ctx, ["mod", "download", "-json", release], GOSUMDB = "off"))
    if download["Sum"] != ctx.attr.sum:
        fail("the checksum of %s is %s, but go.sum has %s" % (release, download["Sum"], ctx.attr.sum))
    ctx.extract(download["Zip"], "", release)

    # With no requirements, `go list` reports each import without resolving it.
    ctx.file("go.mod", "module %s\n\ngo %s\n" % (module, GO_VERSION))
    packages = {}
    for os, architecture in _PLATFORMS:
        listing = _run_go(ctx, ["list", "-e", "-json=ImportPath," + ",".join(_LIST_FIELDS), "./..."], GOARCH = architecture, GOOS = os, GOPROXY = "off")
        for package in json.decode("[%s]" % listing.replace("\n}\n{", "\n},{")):
            merged = packages.setdefault(package["ImportPath"], {field: [] for field in _LIST_FIELDS})
            for field, values in merged.items():
                values.extend([value for value in package.get(field, []) if value not in values])
    ctx.delete("_cache")

    for path, package in packages.items():
        deps = [_get_library_label(imported, ctx.attr.modules) for imported in package["Imports"]]
        ctx.file((_get_directory(path, module) or ".") + "/BUILD.bazel", _LIBRARY.format(
            name = repr(_get_library_name(path)),
            deps = repr([label for label in deps if label]),
            embedsrcs = repr(package["EmbedFiles"]),
            importpath = repr(path),
            srcs = repr(package["GoFiles"] + package["HFiles"] + package["SFiles"]),
        ), executable = False)

_go_module = repository_rule(
    implementation = _go_module_impl,
    attrs = {
        "modules": attr.string_list(doc = "The paths of all required modules."),
        "path": attr.string(),
        "sdk": attr.label(doc = "A file in the SDK's root directory."),
        "sum": attr.string(),
        "version": attr.string(),
    },
)

def _read_fields(ctx, label):
    return [[field for field in line.strip().split(" ") if field] for line in ctx.read(label).splitlines()]

def _go_modules_impl(ctx):
    go_download_sdk(name = "go_sdk", version = GO_VERSION, register_toolchains = False)
    sums = {(fields[0], fields[1]): fields[2] for fields in _read_fields(ctx, Label("//:go.sum"))}

    # `go mod tidy` writes one requirement on each line.
    requirements = [fields for fields in _read_fields(ctx, Label("//:go.mod")) if tuple(fields[:2]) in sums]
    for fields in requirements:
        _go_module(
            name = _get_repository_name(fields[0]),
            modules = [other[0] for other in requirements],
            path = fields[0],
            sdk = "@go_sdk//:ROOT",
            sum = sums[fields[0], fields[1]],
            version = fields[1],
        )

    # A release uses this extension as a development dependency.
    direct = [_get_repository_name(fields[0]) for fields in requirements if "indirect" not in fields]
    return ctx.extension_metadata(
        reproducible = True,
        root_module_direct_deps = direct if ctx.root_module_has_non_dev_dependency else [],
        root_module_direct_dev_deps = [] if ctx.root_module_has_non_dev_dependency else direct,
    ) if ctx.modules[0].is_root else ctx.extension_metadata(reproducible = True)

go_modules = module_extension(implementation = _go_modules_impl)
