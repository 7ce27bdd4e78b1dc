//go:build integration

package bazel_test

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"path/filepath"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

func testEditAndCommit(t *testing.T, m *module) {
	m.declarePackage(t, "author", `patched_wheel(name = "demo", src = "//:demo", patches = ["fix.patch"], local_version = "p1")`,
		map[string]string{"fix.patch": ""})
	m.RunExpectingFailure(t, "build", "//author:demo")

	// The binary is the host's, whatever platform the wheel is for.
	m.Run(t, "run", "//author:demo.edit", "--platforms=//:macos_arm64")
	harness.ExpectEqual(t, "the unpacked file", harness.ReadFile(t, filepath.Join(m.Dir, "author/demo.edit", core)), oldCore)
	m.WriteFiles(t, map[string]string{"author/demo.edit/" + core: fixedCore})
	m.Run(t, "run", "//author:demo.commit")
	harness.ExpectText(t, harness.ReadFile(t, filepath.Join(m.Dir, "author/fix.patch")), "-"+oldCore+"+"+fixedCore)

	harness.ExpectEqual(t, core, m.buildWheel(t, "//author:demo").Files[core], fixedCore)
	harness.ExpectText(t, m.Run(t, "run", "//author:demo.diff"), "+"+fixedCore, "1.0+p1")
}

// newKeyPair returns a private and a public key, as PEM.
func newKeyPair(t *testing.T) (string, string) {
	public, private, err := ed25519.GenerateKey(nil)
	privateDER, privateErr := x509.MarshalPKCS8PrivateKey(private)
	publicDER, publicErr := x509.MarshalPKIXPublicKey(public)
	if err := errors.Join(err, privateErr, publicErr); err != nil {
		t.Fatal(err)
	}
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: privateDER})),
		string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: publicDER}))
}

func testSignAndVerify(t *testing.T, m *module) {
	const signature = "demo-1.0+a.b-py3-none-any.whl.dsse.json"
	private, public := newKeyPair(t)
	_, otherPublic := newKeyPair(t)
	m.declarePackage(t, "verify", `patched_wheel(name = "first", src = "//:demo", patches = ["fix.patch"], local_version = "a")
patched_wheel(name = "demo", src = ":first", local_version = "b", drop_requires = ["six"], embed_sbom = True)
wheel_test(
    name = "good",
    wheel = ":demo",
    version = "1.0+a.b",
    requires = ["NumPy <2"],
    lacks_requires = ["six"],
    public_key = "public.pem",
    signature = "`+signature+`",
)
wheel_test(name = "plain", wheel = "//:demo", sha256 = "`+hashString(string(newDemoWheel(demoWheel).Bytes()))+`")
wheel_test(name = "bad_version", wheel = ":demo", version = "7.7")
wheel_test(name = "bad_requires", wheel = ":demo", lacks_requires = ["numpy"])
wheel_test(name = "bad_record", wheel = "`+newWrongRecordWheel().Filename+`")
wheel_test(name = "bad_key", wheel = ":demo", public_key = "other.pem", signature = "`+signature+`")`, map[string]string{
		"fix.patch": makeCorePatch(42), "private.pem": private, "public.pem": public, "other.pem": otherPublic,
		newWrongRecordWheel().Filename: string(newWrongRecordWheel().Bytes()),
	})

	// Relative paths resolve against Bazel's working directory.
	inPackage := *m.Bazel
	inPackage.Dir = filepath.Join(m.Dir, "verify")
	inPackage.Run(t, "run", ":demo.sign", "--", "--key", "private.pem")

	results := strings.Join(strings.Fields(m.RunExpectingFailure(t, "test", "//verify:all", "--test_output=errors", "--platforms=//:linux_arm64")), " ")
	harness.ExpectText(t, results, "good PASSED", "plain PASSED", "7.7", "numpy<2", "RECORD does not list it",
		"bad_version FAILED", "bad_requires FAILED", "bad_record FAILED", "bad_key FAILED")
}
