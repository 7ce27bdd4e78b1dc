//go:build integration

package docs_test

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kballard/go-shellquote"
)

// step is a command and its expected output.
type step struct {
	line            int
	command, output string
}

const anyOutput = "...\n"

// parsePage returns the steps that a page's directives define. Each sh or console block requires tested or untested.
//
//	<!-- tested -->            runs the block after it, and for a console block compares the output
//	<!-- untested: REASON -->  skips the block after it
//	<!-- file: NAME -->        writes the block after it to NAME
//	<!-- append: NAME -->      appends it
//	<!-- excerpt: PATH -->     expects its non-comment lines in a file of the checkout that other tests use
//	<!-- setup: COMMAND -->    runs a command hidden from the reader; it may use testdata/helpers.sh
func parsePage(page string) ([]step, error) {
	var steps []step
	lines := strings.Split(page, "\n")
	for index := 0; index < len(lines); index++ {
		line := strings.TrimSpace(lines[index])
		if line == "```sh" || line == "```console" {
			return nil, fmt.Errorf("line %d: the block has no <!-- tested --> or <!-- untested: REASON --> directive", index+1)
		}
		comment, isComment := strings.CutPrefix(line, "<!--")
		kind, value, _ := strings.Cut(strings.TrimSpace(strings.TrimSuffix(comment, "-->")), ": ")
		if isComment && kind == "setup" {
			steps = append(steps, step{index + 1, value, anyOutput})
		}
		if !isComment || !slices.Contains([]string{"tested", "untested", "file", "append", "excerpt"}, kind) {
			continue
		}
		first, block := findFencedBlock(lines, index+1)
		if len(block) == 0 {
			return nil, fmt.Errorf("line %d: no fenced block follows this directive", index+1)
		}
		steps = append(steps, parseBlock(kind, value, block, first)...)
		index = first + len(block)
	}
	return steps, nil
}

func parseBlock(kind, path string, block []string, first int) (steps []step) {
	printBlock := shellquote.Join("printf", "%s", strings.Join(block, "\n")+"\n")
	switch {
	case kind == "file" || kind == "append":
		redirect := map[string]string{"file": ">", "append": ">>"}[kind]
		return []step{{first, fmt.Sprintf("mkdir -p %s && %s %s %s", filepath.Dir(path), printBlock, redirect, path), ""}}
	case kind == "excerpt":
		return []step{{first, fmt.Sprintf(`! %s | grep -v '^#' | grep -Fxvf "$CHECKOUT"/%s`, printBlock, path), ""}}
	case kind == "tested" && strings.HasPrefix(block[0], "$ "):
		return parseConsoleBlock(block, first)
	case kind == "tested":
		for i, line := range block {
			steps = append(steps, step{first + i + 1, line, anyOutput})
		}
	}
	return steps
}

// findFencedBlock returns the lines of the block at or after index, and the index of its first line.
func findFencedBlock(lines []string, index int) (first int, block []string) {
	for index < len(lines) && strings.TrimSpace(lines[index]) == "" {
		index++
	}
	if index == len(lines) || !strings.HasPrefix(strings.TrimSpace(lines[index]), "```") {
		return 0, nil
	}
	indent, _, _ := strings.Cut(lines[index], "```")
	for _, line := range lines[index+1:] {
		if line == indent+"```" {
			return index + 1, block
		}
		block = append(block, strings.TrimPrefix(line, indent))
	}
	return 0, nil
}

func parseConsoleBlock(block []string, first int) (steps []step) {
	for i, line := range block {
		last := len(steps) - 1
		switch command, isCommand := strings.CutPrefix(line, "$ "); {
		case isCommand:
			steps = append(steps, step{line: first + i + 1, command: command})
		case strings.HasSuffix(steps[last].command, `\`):
			steps[last].command += "\n" + line
		default:
			steps[last].output += line + "\n"
		}
	}
	return steps
}

// matchOutput compares output, ignoring trailing spaces. In expected, "..." alone on a line matches any
// number of lines; elsewhere it matches any text within the line.
func matchOutput(expected, actual string) bool {
	var pattern, output strings.Builder
	for line := range strings.Lines(expected) {
		if line = strings.TrimRight(line, " \n"); strings.TrimSpace(line) == "..." {
			pattern.WriteString(`(?:.*\n)*`)
		} else {
			pattern.WriteString(strings.ReplaceAll(regexp.QuoteMeta(line), `\.\.\.`, ".*") + `\n`)
		}
	}
	for line := range strings.Lines(actual) {
		output.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return regexp.MustCompile("^" + pattern.String() + "$").MatchString(output.String())
}

func TestMatchOutput(t *testing.T) {
	for _, c := range []struct {
		expected, actual string
		isMatch          bool
	}{
		{"a\n...\nd\n", "a\nb\nc\nd\n", true},
		{"sha256 ...\n", "sha256 12ab", true},
		{"sha256 ...\n", "sha256 12ab\nmore\n", false},
		{"a.c\n", "abc\n", false},
		{"", "noise\n", false},
	} {
		if matchOutput(c.expected, c.actual) != c.isMatch {
			t.Errorf("matchOutput(%q, %q): expected %t", c.expected, c.actual, c.isMatch)
		}
	}
}
