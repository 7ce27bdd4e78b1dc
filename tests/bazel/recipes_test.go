//go:build integration

package bazel_test

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
)

// The tests in //wheels cover each recipe's defaults. This one sets every flag, in one configuration, to save time.
func TestRecipesUnderFlags(t *testing.T) {
	b := harness.OpenCheckout(t)
	const vllm = "not_vllm-0.24.0+mayhem.specmeta1-cp38-abi3-manylinux_2_28_aarch64.whl"
	b.Flags = []string{"--platforms=//wheels:linux_aarch64", "--//wheels:jaxlib_set_runpath=/opt/cuda:/opt/cudnn", "--//wheels:jaxlib_tag=manylinux_2_28", "--//wheels:tensorrt_version=11.2.0.113"}
	fromPatch := b.Build(t, "//wheels:vllm_specmeta_twin.wheel")[0]
	fromPatchHash := harness.HashFile(t, fromPatch)

	outputs := b.Build(t, "//wheels:vllm_specmeta_twin", "//wheels:jaxlib_runpath_twin", "//wheels:tensorrt",
		"--repo_env=REWHEEL_SOURCE_NOT_VLLM_FIX=testdata/lookalike_export")
	findOutput := func(name string) string {
		index := slices.IndexFunc(outputs, func(path string) bool { return filepath.Base(path) == name })
		if index < 0 {
			t.Fatalf("%s is not among %q", name, outputs)
		}
		return outputs[index]
	}
	harness.ExpectEqual(t, "vllm from an export", harness.HashFile(t, findOutput(vllm)), fromPatchHash)
	harness.ExpectText(t, harness.ReadFile(t, findOutput(vllm+".provenance.json")), `"kind": "source"`)
	harness.Run(t, harness.BuildRewheel(t), "verify", findOutput("not_jaxlib-0.4.25+cuda11.cudnn86-cp312-cp312-manylinux_2_28_x86_64.whl"),
		"--has-runpath=**/*.so=$ORIGIN:/opt/cuda:/opt/cudnn")
	harness.Run(t, harness.BuildRewheel(t), "verify", findOutput("trt_demo-0.1.0+trt112-py3-none-linux_x86_64.whl"),
		`--has-require=tensorrt==11.2.0.113; platform_machine == "x86_64"`)

	// The real pins can be queried without a download.
	pinned := harness.OpenCheckout(t).Run(t, "query", "kind(pinned_wheel, @vllm//:all + @jaxlib//:all)")
	harness.ExpectEqual(t, "real pins", strings.Join(strings.Fields(pinned), " "),
		"@jaxlib//:jaxlib-0.4.25+cuda11.cudnn86-cp312-cp312-manylinux2014_x86_64.whl "+
			"@vllm//:vllm-0.24.0-cp38-abi3-manylinux_2_28_aarch64.whl @vllm//:vllm-0.24.0-cp38-abi3-manylinux_2_28_x86_64.whl")
}
