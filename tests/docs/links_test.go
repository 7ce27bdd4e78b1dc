//go:build integration

package docs_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/errortest"
)

var (
	fencedBlockPattern = regexp.MustCompile("(?ms)^ *```(\\w*)\n(.*?)^ *```$")
	// nonProsePattern matches code spans and comments, whose brackets are not links.
	nonProsePattern     = regexp.MustCompile("`[^`\n]*`|<!--.*-->")
	relativeLinkPattern = regexp.MustCompile(`\]\(([^):\s]+)\)`)
	headingPattern      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuationPattern  = regexp.MustCompile(`[^\pL\pN_ -]`)
)

// listMarkdownFiles returns absolute paths, including those of uncommitted files.
func listMarkdownFiles(t *testing.T) (paths []string) {
	root := harness.FindRoot(t)
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*/*.md"} {
		paths = append(paths, errortest.MustValue(filepath.Glob(filepath.Join(root, pattern)))...)
	}
	return paths
}

func listRelativeLinks(page string) (links []string) {
	prose := nonProsePattern.ReplaceAllString(fencedBlockPattern.ReplaceAllString(page, ""), "")
	for _, match := range relativeLinkPattern.FindAllStringSubmatch(prose, -1) {
		links = append(links, match[1])
	}
	return links
}

// listAnchors returns the anchors that GitHub generates for a page's headings.
func listAnchors(page string) (anchors []string) {
	counts := map[string]int{}
	for _, match := range headingPattern.FindAllStringSubmatch(fencedBlockPattern.ReplaceAllString(page, ""), -1) {
		anchor := strings.ReplaceAll(punctuationPattern.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-")
		if counts[anchor]++; counts[anchor] > 1 {
			anchor = fmt.Sprintf("%s-%d", anchor, counts[anchor]-1)
		}
		anchors = append(anchors, anchor)
	}
	return anchors
}

func TestLinksResolve(t *testing.T) {
	for _, page := range listMarkdownFiles(t) {
		for _, link := range listRelativeLinks(harness.ReadFile(t, page)) {
			relativePath, anchor, _ := strings.Cut(link, "#")
			target := page
			if relativePath != "" {
				target = filepath.Join(filepath.Dir(page), relativePath)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s: link %s: %v", page, link, err)
			} else if anchor != "" && !slices.Contains(listAnchors(harness.ReadFile(t, target)), anchor) {
				t.Errorf("%s: link %s: no heading has that anchor", page, link)
			}
		}
	}
}

func TestIndexLinksEveryPage(t *testing.T) {
	directory := filepath.Join(harness.FindRoot(t), "docs")
	links := append(listRelativeLinks(harness.ReadFile(t, filepath.Join(directory, "README.md"))), "README.md")
	for _, page := range listMarkdownFiles(t) {
		if relativePath, isInManual := strings.CutPrefix(page, directory+"/"); isInManual && !slices.Contains(links, relativePath) {
			t.Errorf("docs/README.md has no link to %s", relativePath)
		}
	}
}

func TestMarkdownParsing(t *testing.T) {
	page := "# `[tool.x]` & more\n[a](a.md#b) [`c`](#c) [d](https://d) `e[0](f)`\n```sh\n# comment [g](h)\n```\n## Use\n## Use\n"
	if actual, expected := listRelativeLinks(page), []string{"a.md#b", "#c"}; !slices.Equal(actual, expected) {
		t.Errorf("links are %q; expected %q", actual, expected)
	}
	if actual, expected := listAnchors(page), []string{"toolx--more", "use", "use-1"}; !slices.Equal(actual, expected) {
		t.Errorf("anchors are %q; expected %q", actual, expected)
	}
}
