//go:build integration

// Package scanner_test gives rewheel's documents to grype, osv-scanner and cosign, offline.
package scanner_test

import (
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
)

const (
	fixedID   = "GHSA-2222-3333-4444"
	unfixedID = "GHSA-5555-6666-7777"
	bothIDs   = fixedID + " " + unfixedID
)

// createWheels returns an upstream wheel, and a wheel that fixes fixedID and has the default local version label.
func createWheels(t *testing.T) (upstream, patched string) {
	directory := t.TempDir()
	upstream, err := wheeltest.Wheel{Filename: "my_demo-1.0-py3-none-any.whl", Files: map[string]string{"demo/a.py": "a = 0\n"}}.Write(directory)
	if err != nil {
		t.Fatal(err)
	}
	harness.WriteFiles(t, directory, map[string]string{"fix.patch": "--- a/demo/a.py\n+++ b/demo/a.py\n@@ -1 +1 @@\n-a = 0\n+a = 1\n"})
	return upstream, harness.Apply(t, upstream, "--patch", filepath.Join(directory, "fix.patch"), "--fix", "CVE-2025-0001,"+fixedID)
}

// writeAdvisories returns a shell whose scanners know both IDs.
func writeAdvisories(t *testing.T) harness.Command {
	environment := harness.Run(t, "python", "testdata/write_advisories.py", t.TempDir(), "my-demo", "2.0", fixedID+",CVE-2025-0001", unfixedID)
	return harness.Command{Env: strings.Split(strings.TrimSpace(environment), "\n")}
}

func installWheel(t *testing.T, wheel string) string {
	directory := t.TempDir()
	harness.Run(t, "uv", "pip", "install", "--offline", "--no-cache", "--target", directory, wheel)
	return directory
}

func decodeReport(t *testing.T, text string, report any) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), report); err != nil {
		t.Fatalf("%v in the report %q", err, text)
	}
}

func TestGrypeAppliesTheVEXToThePatchedWheelOnly(t *testing.T) {
	t.Parallel()
	shell := writeAdvisories(t)
	upstream, patched := createWheels(t)
	scan := func(args ...string) string {
		var report struct {
			Matches []struct{ Vulnerability struct{ ID string } }
		}
		decodeReport(t, shell.Run(t, "grype", append(args, "--output", "json")...), &report)
		var ids []string
		for _, match := range report.Matches {
			ids = append(ids, match.Vulnerability.ID)
		}
		slices.Sort(ids)
		return strings.Join(slices.Compact(ids), " ") // grype also counts an SBOM's metadata.component
	}
	vex := "--vex=" + patched + ".openvex.json"
	harness.ExpectEqual(t, "upstream with the VEX", scan("dir:"+installWheel(t, upstream), vex), bothIDs)
	harness.ExpectEqual(t, "the patched wheel with the VEX", scan("dir:"+installWheel(t, patched), vex), unfixedID)
	harness.ExpectEqual(t, "the SBOM without the VEX", scan("sbom:"+patched+".cdx.json"), bothIDs)
	harness.ExpectEqual(t, "the SBOM with the VEX", scan("sbom:"+patched+".cdx.json", vex), unfixedID)
}

func TestOSVScannerReadsTheSBOMAndTheConfiguration(t *testing.T) {
	t.Parallel()
	shell := writeAdvisories(t)
	upstream, patched := createWheels(t)
	scan := func(args ...string) string {
		// The exit status is 1 whenever there is a finding; a failure has no report.
		output, _ := shell.TryRun(t.Context(), "osv-scanner", append([]string{"scan", "source", "--offline", "--format", "json"}, args...)...)
		var report struct {
			Results []struct {
				Packages []struct{ Vulnerabilities []struct{ ID string } }
			}
		}
		decodeReport(t, output.Stdout, &report)
		var ids []string
		for _, result := range report.Results {
			for _, scanned := range result.Packages {
				for _, vulnerability := range scanned.Vulnerabilities {
					ids = append(ids, vulnerability.ID)
				}
			}
		}
		slices.Sort(ids)
		return strings.Join(ids, " ")
	}
	unfixed := harness.Apply(t, upstream, "--attest")
	harness.ExpectEqual(t, "upstream's code", scan("--lockfile", unfixed+".cdx.json"), bothIDs)
	harness.ExpectEqual(t, "the patched wheel without the configuration", scan("--lockfile", patched+".cdx.json"), bothIDs)
	harness.ExpectEqual(t, "the patched wheel", scan("--lockfile", patched+".cdx.json", "--config", patched+".osv-scanner.toml"), unfixedID)
}

func TestCosignVerifiesSignatures(t *testing.T) {
	t.Parallel()
	upstream, patched := createWheels(t)
	for _, algorithm := range [][]string{{"ed25519"}, {"ec", "-pkeyopt", "ec_paramgen_curve:P-256"}} {
		shell := harness.Command{Dir: t.TempDir()}
		shell.Run(t, "openssl", append([]string{"genpkey", "-out", "key.pem", "-algorithm"}, algorithm...)...)
		shell.Run(t, "openssl", "pkey", "-in", "key.pem", "-pubout", "-out", "public.pem")
		shell.Run(t, harness.BuildRewheel(t), "sign", patched, "--key", "key.pem", "--output", "signature.json")
		args := []string{"verify-blob-attestation", "--key", "public.pem", "--signature", "signature.json", "--type", "slsaprovenance1", "--insecure-ignore-tlog"}
		shell.Run(t, "cosign", append(args, patched)...)
		shell.RunExpectingFailure(t, "subject", "cosign", append(args, upstream)...)
	}
}
