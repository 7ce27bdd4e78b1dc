"""Runs git for the source repository rule. tools/internal/checkout runs the same queries."""

visibility("private")

_PATHS_PER_COMMAND = 100  # Keeps a command line within the Windows length limit.

# A fetch may need these to reach its remote. No other GIT_ variable has any effect.
_TRANSPORT_VARIABLES = ("GIT_ALLOW_PROTOCOL", "GIT_ASKPASS", "GIT_CONFIG", "GIT_HTTP", "GIT_PROXY", "GIT_SSH", "GIT_SSL", "GIT_TERMINAL_PROMPT")

def _try_git(ctx, checkout, args, online = False):
    git = ctx.which("git")
    if not git:
        fail("pins.source %r needs git on PATH" % ctx.attr.pin)
    on_windows = "windows" in ctx.os.name
    null = "NUL" if on_windows else "/dev/null"
    environment = {} if online else {"GIT_ALLOW_PROTOCOL": "none", "GIT_CONFIG_GLOBAL": null, "GIT_CONFIG_NOSYSTEM": "1", "GIT_NO_LAZY_FETCH": "1"}
    command = [git]
    for name in ctx.os.environ:
        if not name.upper().startswith("GIT_") or name in environment or online and name.startswith(_TRANSPORT_VARIABLES):
            continue
        if on_windows:
            environment[name] = None
        else:
            command = ["env", "-u", name] + command  # Bazel 7 cannot unset a variable.
    options = ["--git-dir=.git", "--work-tree=.", "--no-replace-objects", "--no-optional-locks", "--literal-pathspecs"]
    for setting in ("core.fsmonitor=false", "core.hooksPath=" + null, "core.quotePath=true"):
        options += ["-c", setting]
    return ctx.execute(command + options + args, environment = environment, working_directory = str(checkout))

def _run_git(ctx, checkout, args, online = False):
    result = _try_git(ctx, checkout, args, online)
    if result.return_code:
        fail("pins.source %r: git %s failed:\n%s" % (ctx.attr.pin, args[0], result.stderr))
    return result.stdout

def _run_git_on_paths(ctx, checkout, args, paths):
    return "".join([
        _run_git(ctx, checkout, args + ["--"] + paths[start:start + _PATHS_PER_COMMAND])
        for start in range(0, len(paths), _PATHS_PER_COMMAND)
    ])

def fetch_commit(ctx, checkout, remote, commit, paths):
    """Creates a checkout of one commit that contains only `paths`, exactly as they were committed.

    Args:
        ctx: The repository rule's context.
        checkout: The path of the directory to create.
        remote: The git URL.
        commit: A full commit id.
        paths: The files to check out, if the commit has them.
    """
    _run_git(ctx, checkout, ["init", "--quiet", "--template="] + (["--object-format=sha256"] if len(commit) == 64 else []))
    ctx.file(checkout.get_child(".git/info/attributes"), "* -text -filter -ident -working-tree-encoding\n")
    fetch = ["fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc"]
    if _try_git(ctx, checkout, fetch + ["--depth=1", "--", remote, commit], online = True).return_code:
        # Some servers serve only branches and tags.
        _run_git(ctx, checkout, fetch + ["--", remote, "+refs/heads/*:refs/remote/heads/*", "+refs/tags/*:refs/remote/tags/*"], online = True)
    if _try_git(ctx, checkout, ["update-ref", "--no-deref", "HEAD", commit]).return_code:
        fail("pins.source %r: its remote has no commit %s" % (ctx.attr.pin, commit))
    _run_git(ctx, checkout, ["read-tree", "HEAD"])
    for path in paths:
        _try_git(ctx, checkout, ["checkout-index", "--", path])  # rewheel reports a missing file.

def watch_head(ctx, checkout):
    """Makes Bazel refetch the repository after a commit, a checkout or a change to the index.

    Args:
        ctx: The repository rule's context.
        checkout: The path of a git checkout.
    """
    branch = _run_git(ctx, checkout, ["rev-parse", "--symbolic-full-name", "HEAD"]).strip()
    args = ["rev-parse", "--path-format=absolute"]
    for name in ("HEAD", "index", "packed-refs", "reftable/tables.list", branch):
        args += ["--git-path", name]
    for path in _run_git(ctx, checkout, args).splitlines():
        ctx.watch(path)

def read_git_state(ctx, checkout, paths):
    """Returns git's unverified output for HEAD and for `paths`.

    Args:
        ctx: The repository rule's context.
        checkout: The path of a git checkout.
        paths: The pinned files.

    Returns:
        A dict.
    """
    return {
        "commit": _run_git(ctx, checkout, ["cat-file", "commit", "HEAD"]).partition("\nauthor ")[0],
        "head": _run_git(ctx, checkout, ["rev-parse", "--verify", "HEAD"]),
        "index": _run_git_on_paths(ctx, checkout, ["ls-files", "--stage"], paths),
        "tree": _run_git_on_paths(ctx, checkout, ["ls-tree", "--full-tree", "HEAD"], paths),
    }
