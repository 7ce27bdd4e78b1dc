package versionfile_test

import (
	"bytes"
	"cmp"
	"regexp"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/versionfile"
	"rules_rewheel/tools/testutil/errortest"
)

// In a source, «old|new» marks each change. The version goes from 1.2.3 to 1.2.3+p1 unless a case sets from or to.
var rewriteCases = []struct{ name, from, to, commit, source string }{
	{name: "setuptools-scm 3", source: "# coding: utf-8\n# don't change\nversion = '1.2.3«|+p1»'\n"},
	{name: "setuptools-scm 5", from: "1.2.3rc1", to: "1.2.3rc1+p1", source: "version = '1.2.3rc1«|+p1»'\nversion_tuple = (1, 2, «'3rc1'|3, 'rc1', 'p1'»)\n"},
	{name: "setuptools-scm 7", from: "1.2.dev4+gabc", to: "1.2.dev4+gabc.p1", source: `
__version__ = version = '1.2.dev4+gabc«|.p1»'
__version_tuple__ = version_tuple = (1, 2, 'dev4', 'gabc«|.p1»')
`},
	{name: "setuptools-scm 8 and hatch-vcs", commit: "g123", source: `
__all__ = [
    "__version__",
    "commit_id",
]
TYPE_CHECKING = False
if TYPE_CHECKING:
    VERSION_TUPLE = Tuple[Union[int, str], ...]
    COMMIT_ID = Union[str, None]
else:
    VERSION_TUPLE = object
    COMMIT_ID = object

version: str
commit_id: COMMIT_ID

__version__ = version = '1.2.3«|+p1»'
__version_tuple__ = version_tuple = (1, 2, 3«|, 'p1'»)

__commit_id__ = commit_id = «None|'g123'»
`},
	{name: "vllm", from: "0.24.0", to: "0.24.0+mayhem.specmeta1", commit: "g9a9cbb67a", source: `
__version__ = version = '0.24.0«|+mayhem.specmeta1»'
__version_tuple__ = version_tuple = (0, 24, 0«|, 'mayhem.specmeta1'»)
__commit_id__ = commit_id = '«gee0da84ab|g9a9cbb67a»'
`},
	{name: "reformatted", commit: "g123", source: `
__version__: str = ("1.2.3«|+p1»")  # 1.2.3
__version_tuple__: tuple[int | str, ...] = (
    «1,
    2,
    3|1, 2, 3, "p1"»,
)
commit_id: Annotated[str, Field(default=None)] = «None|"g123"»
`},
	{name: "every part of a tuple", to: "1!2.0rc1.post2.dev3+a.1", source: "version = '«1.2.3|1!2.0rc1.post2.dev3+a.1»'\nversion_tuple = («1, 2, 3|'1!', 2, 0, 'rc1', 'post2', 'dev3', 'a.1'»)"},
	{name: "tuple with an epoch", from: "1!2", to: "3", source: "version = '«1!2|3»'\nversion_tuple = («'1!', 2|3,»)"},
	{name: "tuple with a numeric label", from: "1.2+3", to: "1.2+3.p1", source: "version = '1.2+3«|.p1»'\nversion_tuple = (1, 2, '3«|.p1»')"},
	{name: "commit ID only", to: "1.2.3", commit: "g123", source: "version = '1.2.3+cpu'\ngit_revision = '«abc|g123»'\n"},
	{name: "local label differs from the wheel's", source: "__version__ = '1.2.3+«cu121|p1»'\ncuda: Optional[str] = '12.1'\ngit_version = 'abc'\n"},
	{name: "local label only in the wheel", from: "1.2.3+cuda11", to: "1.2.3+cuda11.p1", source: `
_version = "1.2.3«|+cuda11.p1»"
_release_version: str = '1.2.3«|+cuda11.p1»'

def _write_version(fname: str) -> None:
  """Looks like this:
version = "1.2.3"
  """
  old = "_release_version: str = '1.2.3'"
# a comment does not end the function
  version = "1.2.3"

__version__ = _get_version_string()
_minimum_jaxlib_version = '1.2.3'
`},
	{name: "versioneer", commit: "g123", source: `
import json
version_json = '''
{
 "error": null,
 "full-revisionid": «null|"g123"»,
 "version": "1.2.3«|+p1»"
}
'''  # END VERSION_JSON
`},
	{name: "short version", to: "2.0+p1", source: "short_version = '«1.2.3|2.0»'\nfull_version = '«1.2.3|2.0+p1»'\n"},
	{name: "hand-written tuple keeps its length", to: "2.5+p1", source: `
__version__ = "«1.2.3|2.5+p1»"
VERSION = («1, 2, 3|2, 5, 0», "final", 0)
version_tuple = Parts(«1, 2, 3|2, 5, 0», None)
__version_info__ = Info(
    major=«1|2»,
    minor=«2|5»,
    micro=«3|0»,  # a comment
    level="final",
)
__version_info__ = [«"1", "2", "3"|"2", "5", "0"»]
version_info = «1, 2, 3|2, 5, 0»
`},
	{name: "computed from a tuple", to: "1.2.4", source: "__version_tuple__ = (1, 2, «3|4»)\n__version__ = '.'.join(map(str, __version_tuple__))\n"},
	{name: "string literal forms", source: `
__version__ = u"v1.2.3«|+p1»"
VERSION = """1.2.3«.0|+p1»"""
version = Version('1.2.3«|+p1»')
x = 1; version = \
    '1.2.3«|+p1»'
`},
	{name: "under if and try", source: `
try:
    from ._build import __version__
except ImportError:
    __version__ = "1.2.3«|+p1»"
if x[1:] == "a": version = "0.0.0"
else: version = "1.2.3«|+p1»"
`},
	{name: "unrelated statements are unchanged", source: `
"""version = '1.2.3'"""
# version = "1.2.3"
class Protocol:
    version = "1.2.3"
def f(): x = 1; version = "1.2.3"
setup(name="it's", version="1.2.3")
api.version = "1.2.3"
version == "1.2.3"
version += "1.2.3"
version = "1.2.3" + suffix
version = b"1.2.3"
text = 'a\' # "' f"{x}" r"\""
__version__ = "1.2.3«|+p1»"
`},
}

var changePattern = regexp.MustCompile(`«([^|]*)\|([^»]*)»`)

func rewrite(source, from, to, commit string) (string, error) {
	oldVersion := errortest.MustValue(pep440.Parse(cmp.Or(from, "1.2.3")))
	newVersion := errortest.MustValue(pep440.Parse(cmp.Or(to, "1.2.3+p1")))
	rewritten, err := versionfile.Rewrite([]byte(source), oldVersion, newVersion, commit)
	return string(rewritten), err
}

func TestRewrite(t *testing.T) {
	for _, c := range rewriteCases {
		for _, source := range []string{c.source, "\ufeff" + strings.ReplaceAll(strings.TrimSpace(c.source), "\n", "\r\n")} {
			before, expected := changePattern.ReplaceAllString(source, "$1"), changePattern.ReplaceAllString(source, "$2")
			if got, err := rewrite(before, c.from, c.to, c.commit); err != nil || got != expected {
				t.Errorf("%s: got %v\n%s\nexpected\n%s", c.name, err, got, expected)
			}
			if c.commit != "" && !versionfile.HasCommitID([]byte(before)) {
				t.Errorf("%s has no commit ID", c.name)
			}
		}
	}
}

func TestRewriteErrors(t *testing.T) {
	for _, c := range []struct{ source, to, commit, expected string }{
		{source: "", expected: "found none"},
		{source: "from ._version import __version__\n", expected: "found none"},
		{source: "__version__ = metadata.version('demo')\n", expected: "found __version__ = metadata.version('demo')"},
		{source: "__version__ = '1.2.4'\ncommit_id = None\n", commit: "g1", expected: `such as __version__ = "1.2.3", found __version__ = '1.2.4'`},
		{source: "VERSION = (1, 2, 3)\n", expected: "cannot represent the version 1.2.3+p1"},
		{source: "__version_tuple__ = (1, 2, 3)\n", to: "2.0+p1", expected: "cannot represent"},
		{source: "version = '1.2.3+p1'\n", expected: "nothing changes for version 1.2.3+p1"},
		{source: "VERSION = (1, 2, 3)\n", to: "1.2.4.1", expected: "found VERSION = (1, 2, 3)"},
		{source: "version = '1.2.3'\n", to: "1.2.3", expected: "the version stays 1.2.3"},
		{source: "version = '1.2.3'\nx = 'a\n", expected: "line 2 as Python: unterminated string"},
		{source: "version = '1.2.3'\nx = (\n", expected: "line 2 as Python: unbalanced brackets"},
		{source: "version = '1.2.3'\ncommit_id = None\n", commit: "'; import os; '", expected: "commit_id"},
		{source: "version = '1.2.3'\ncommit_id = None\n", commit: `a\`, expected: "commit_id"},
		{source: "version = '1.2.3'\ncommit_id = None\n", commit: "a\nb", expected: "commit_id"},
	} {
		if got, err := rewrite(c.source, "", c.to, c.commit); err == nil || !strings.Contains(err.Error(), c.expected) {
			t.Errorf("%q: got %q, %v; expected %q", c.source, got, err, c.expected)
		}
	}
}

func TestTruncatedStatementAtEndOfFile(t *testing.T) {
	version := errortest.MustValue(pep440.Parse("1.0"))
	_, err := versionfile.Rewrite([]byte("version = f("+strings.Repeat("x, ", 300)+")"), version, version, "")
	errortest.Expect(t, err, "found version = f(x, x,")
}

func TestVersioneerValueIsNotParsedAsKey(t *testing.T) {
	version := errortest.MustValue(pep440.Parse("1.0"))
	_, err := versionfile.Rewrite([]byte(`version_json = '''{"full-revisionid": "version": "1.0"}'''`), version, version, "g1")
	errortest.Expect(t, err, "found none")
}

func FuzzVersionFile(f *testing.F) {
	for _, c := range rewriteCases {
		f.Add([]byte(changePattern.ReplaceAllString(c.source, "$1")), cmp.Or(c.from, "1.2.3"), cmp.Or(c.to, "1.2.3+p1"), c.commit)
	}
	f.Fuzz(func(t *testing.T, source []byte, fromText, toText, commit string) {
		from, fromErr := pep440.Parse(fromText)
		to, toErr := pep440.Parse(toText)
		if fromErr != nil || toErr != nil {
			return
		}
		got, err := versionfile.Rewrite(source, from, to, commit)
		if err != nil {
			return
		}
		if bytes.Equal(got, source) {
			t.Fatalf("%q did not change", source)
		}
		for _, structure := range []string{"\n", ";", "(", ")", "=", "#", `\`} {
			if bytes.Count(got, []byte(structure)) > bytes.Count(source, []byte(structure)) {
				t.Fatalf("%q gained a %q: %q", source, structure, got)
			}
		}
		// The result is valid Python with the new version, so a second rewrite changes nothing.
		if again, err := versionfile.Rewrite(got, to, to, commit); err != nil && !strings.Contains(err.Error(), "the version stays") {
			t.Fatalf("%q became %q, then %q, %v", source, got, again, err)
		}
	})
}
