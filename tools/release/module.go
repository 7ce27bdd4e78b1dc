package main

import (
	"encoding/base64"
	"fmt"
	"net/url"
	"regexp"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
)

const (
	moduleNameLine  = "    name = \"rules_rewheel\",\n"
	sourceMarker    = "# All that follows is needed only to build rewheel from source"
	prebuiltPackage = "rules/toolchains/prebuilt"
)

// dependencyCall matches the statements of a MODULE.bazel file that affect its consumers, up to the first closing parenthesis.
var dependencyCall = regexp.MustCompile(`(?m)^(\w+ = )?(bazel_dep|use_extension|register_toolchains)\([^)]*`)

// formatReleaseModule sets the version in MODULE.bazel and marks everything after sourceMarker as a dev dependency.
func formatReleaseModule(text, version string) (string, error) {
	head, tail, found := strings.Cut(text, sourceMarker)
	if !found || !strings.Contains(head, moduleNameLine) {
		return "", fmt.Errorf("MODULE.bazel needs a line %q and, after it, one that starts with %q", moduleNameLine, sourceMarker)
	}
	head = strings.Replace(head, moduleNameLine, fmt.Sprintf("%s    version = %q,\n", moduleNameLine, version), 1)
	tail = dependencyCall.ReplaceAllStringFunc(tail, func(call string) string {
		if strings.Contains(call, "dev_dependency") {
			return call
		}
		return strings.TrimRight(call, ", \n") + ", dev_dependency = True"
	})
	return head + sourceMarker + tail, nil
}

func (p platform) repositoryName() string { return "rewheel_" + p.goOS + "_" + p.goArch }

// formatPrebuiltRepositories returns the end of a released MODULE.bazel.
func formatPrebuiltRepositories(base *url.URL, binaries []binary) string {
	var text strings.Builder
	fmt.Fprintf(&text, `
# The released binaries. Bazel downloads only those that run an action.
register_toolchains("//%s:all")

rewheel_binary = use_repo_rule("@bazel_tools//tools/build_defs/repo:http.bzl", "http_file")
`, prebuiltPackage)
	for _, b := range binaries {
		fmt.Fprintf(&text, `
rewheel_binary(
    name = %q,
    downloaded_file_path = "rewheel%s",
    executable = True,
    sha256 = %q,
    url = %q,
)
`, b.repositoryName(), b.executableSuffix(), digest.Of(b.data), base.JoinPath(b.assetName()))
	}
	return text.String()
}

// formatPrebuiltToolchains returns the BUILD file of prebuiltPackage.
func formatPrebuiltToolchains(binaries []binary) string {
	var text strings.Builder
	text.WriteString(`load("//rules/private:toolchain.bzl", "rewheel_toolchain")` + "\n")
	for _, b := range binaries {
		fmt.Fprintf(&text, `
rewheel_toolchain(
    name = "%[1]s",
    rewheel = "@%[1]s//file",
    tags = ["manual"],
)

toolchain(
    name = "%[1]s_toolchain",
    exec_compatible_with = [
        "@platforms//cpu:%[2]s",
        "@platforms//os:%[3]s",
    ],
    toolchain = ":%[1]s",
    toolchain_type = "//rules:toolchain_type",
)
`, b.repositoryName(), b.bazelCPU, b.bazelOS)
	}
	return text.String()
}

// formatArchiveOverride returns the MODULE.bazel lines that a consumer needs to depend on the archive.
func formatArchiveOverride(base *url.URL, archive asset) string {
	sum := digest.Of(archive.data)
	return fmt.Sprintf(`bazel_dep(name = "rules_rewheel")
archive_override(
    module_name = "rules_rewheel",
    integrity = "sha256-%s",
    strip_prefix = %q,
    urls = [%q],
)
`, base64.StdEncoding.EncodeToString(sum[:]), strings.TrimSuffix(archive.name, archiveSuffix), base.JoinPath(archive.name))
}
