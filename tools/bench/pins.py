"""Sources for a wheel's pins: an HTTP server on loopback, and a git repository."""

import functools
import hashlib
import subprocess
import tarfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench.fixture import Fixture

EXTENSIONS = """
pins = use_extension("@rules_rewheel//rules:extensions.bzl", "pins")
http_file = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")
"""
PINS = """
http_file(name = "{package}_file", url = "{url}", sha256 = "{sha256}")
pins.wheel(name = "{package}_wheel", urls = {{"{url}": "{sha256}"}})
pins.source(name = "{package}_source", remote = "{remote}", commit = "{commit}", files = {{"{member}": "{fixed}"}})
use_repo(pins, "{package}_wheel", "{package}_source")
"""


class _QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


@contextmanager
def serve_directory(directory: Path) -> Iterator[str]:
    """Yields the directory's URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_QuietHandler, directory=str(directory))) as server:
        threading.Thread(target=server.serve_forever).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


def declare_pins(package: str, fixture: Fixture, url: str) -> str:
    """Returns lines for MODULE.bazel. The repository has one commit: the sdist's files, one of them changed."""
    with tarfile.open(fixture.sdist) as sdist:
        sdist.extractall(fixture.temp_directory / "repository", filter="data")
    repository, fixed = (
        next(fixture.temp_directory.glob("repository/*")),
        (fixture.temp_directory / fixture.member).read_bytes(),
    )
    (repository / fixture.member).write_bytes(fixed)

    def run_git(*arguments: str) -> str:
        settings = ["user.name=benchmark", "user.email=benchmark@example.com", "commit.gpgSign=false", "gc.auto=0"]
        options = [word for setting in settings for word in ("-c", setting)]
        return subprocess.check_output(["git", *options, *arguments], cwd=repository, text=True).strip()

    run_git("init", "--quiet")
    run_git("add", "--all", "--force")
    run_git("commit", "--quiet", "--message=Fix")
    run_git("repack", "-adq")  # as on a server, so that a fetch recompresses nothing
    return PINS.format(
        package=package,
        url=f"{url}/{package}/{fixture.wheel.name}",
        sha256=fixture.sha256,
        remote=repository.as_uri(),
        commit=run_git("rev-parse", "HEAD"),
        member=fixture.member,
        fixed=hashlib.sha256(fixed).hexdigest(),
    )
