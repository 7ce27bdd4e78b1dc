package redact

import (
	"net/url"
	"testing"
)

func TestURL(t *testing.T) {
	for address, expected := range map[string]string{
		"https://user:secret@example.com/a.whl?token=secret#sha256=00": "https://example.com/a.whl",
		"https://user:sec ret%@example.com/a.whl":                      "",
		"git@example.com:team/project.git":                             "git@example.com:team/project.git",
		"HTTPS://Example.COM/A.whl":                                    "https://example.com/A.whl",
		"file:///home/someone/a.whl":                                   "",
		"/home/someone/checkout":                                       "",
	} {
		if got := URL(address); got != expected {
			t.Errorf("URL(%q) = %q, expected %q", address, got, expected)
		}
	}
}

func TestPublicURL(t *testing.T) {
	for address, expected := range map[string]string{
		"https://me:secret@Files.PythonHosted.org/packages/a.whl?secret": "https://files.pythonhosted.org/packages/a.whl",
		"https://dl.example.com:8443/secret/team/a%2Bb.whl":              "https://dl.example.com:8443",
		"https://pypi.anaconda.org/t/secret/a.whl":                       "https://pypi.anaconda.org",
		"https://github.com.example.com/secret/a.git":                    "https://github.com.example.com",
		"git@github.com:team/project.git":                                "git@github.com:team/project.git",
		"git@example.com:secret/project.git":                             "git@example.com:",
		"/home/someone/checkout":                                         "",
	} {
		if actual := PublicURL(address); actual != expected || PublicURL(actual) != actual {
			t.Errorf("PublicURL(%q) = %q, expected the fixed point %q", address, actual, expected)
		}
	}
}

func TestText(t *testing.T) {
	for text, expected := range map[string]string{
		`a @ https://me:s@cret@host/a.whl?token=secret#sha256=00 ; os_name == "nt"`: `a @ https://host/a.whl#sha256=00 ; os_name == "nt"`,
		"a @ git+https://host/a.git@v1#subdirectory=b":                              "a @ git+https://host/a.git@v1#subdirectory=b",
		"http://secret@one and http://two?secret":                                   "http://one and http://two",
		"Why? Ask me@example.com":                                                   "Why? Ask me@example.com",
	} {
		if got := Text(text); got != expected {
			t.Errorf("Text(%q) = %q, expected %q", text, got, expected)
		}
	}
}

func TestMayContainToken(t *testing.T) {
	for path, expected := range map[string]bool{
		"": false, "/artifactory/api/pypi/pypi-remote/simple/": false, "/api/v4/projects/12345678/packages/pypi/simple": false,
		"/root/Prod/+simple": false, "/whl/rocm6.2": false, "/Acme/_packaging/feed/pypi/simple": false,
		"/hG7xKpQ2mZrT9vLw/acme/python/simple": true, "/t/abc/acme/simple": true, "/3f2a9c1e-77b0-4d5e/simple": true, "/qwhzkdnvpeiruaxm/simple": true,
	} {
		if actual := MayContainToken(&url.URL{Host: "index.invalid", Path: path}); actual != expected {
			t.Errorf("%s: got %t, expected %t", path, actual, expected)
		}
	}
}
