package pin

import (
	"fmt"
	"strings"
)

// Wheel.URL is always percent-encoded ASCII and Wheel.Filename a valid wheel file name, so %q produces
// valid Starlark and TOML strings.

// FormatStarlark returns the lines for a MODULE.bazel that declare the repository with the given name.
func (p Pin) FormatStarlark(repository string) string {
	var text strings.Builder
	fmt.Fprintf(&text, "pins.wheel(\n    name = %q,\n    urls = {\n", repository)
	for _, w := range p.Wheels {
		fmt.Fprintf(&text, "        %q: %q,\n", w.URL, w.SHA256)
	}
	fmt.Fprintf(&text, "    },\n)\nuse_repo(pins, %q)\n", repository)
	return text.String()
}

// FormatTOML returns a recipe's upstream_hashes table, with the URLs as comments.
func (p Pin) FormatTOML() string {
	var text strings.Builder
	text.WriteString("[upstream_hashes]\n")
	listed := map[string]bool{}
	for _, w := range p.Wheels {
		fmt.Fprintf(&text, "# %s\n", w.URL)
		if !listed[w.Filename] { // mirrors share a name
			fmt.Fprintf(&text, "%q = %q\n", w.Filename, w.SHA256)
		}
		listed[w.Filename] = true
	}
	return text.String()
}

// FormatURLs returns a line for each wheel, in the form that apply and pip accept.
func (p Pin) FormatURLs() string {
	var text strings.Builder
	for _, w := range p.Wheels {
		fmt.Fprintf(&text, "%s#sha256=%s\n", w.URL, w.SHA256)
	}
	return text.String()
}
