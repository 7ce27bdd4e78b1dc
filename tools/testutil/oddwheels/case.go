// Package oddwheels is a table of unusual and invalid inputs found in real wheels and patches.
// The command-line tests and the Bazel rule tests both run it.
package oddwheels

import (
	"bytes"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
	"rules_rewheel/tools/testutil/ziptest"
)

// Recipe holds recipe keys, which are also Bazel attributes.
type Recipe map[string]any

// Input is an upstream file.
type Input struct {
	Filename string
	Contents []byte
}

// Case is an input and its expected outcome.
type Case struct {
	// Name must be a valid directory name.
	Name   string
	Input  Input
	Recipe Recipe
	// SecondRecipe is applied to the output of the first.
	SecondRecipe Recipe
	// Files are written to the recipe's directory.
	Files map[string]string
	// WindowsEncoding gives the recipe file CRLF line endings and, if it is TOML, a byte order mark.
	WindowsEncoding bool

	// ExpectedError lists substrings of the error message. The remaining fields apply when it is nil.
	ExpectedError []string
	// SameOutputAs names the case whose output must be byte-identical.
	SameOutputAs string
	Filename     string
	Members      map[string]string
	// MemberSubstrings maps members to an expected substring of their contents.
	MemberSubstrings map[string]string
	Absent           []string
	Modes            map[string]fs.FileMode
	Provenance       []string
	// Check makes assertions that the other fields cannot express.
	Check func(t *testing.T, path string)
	// TooLargeToRead skips reading the members into memory; only Check inspects them.
	TooLargeToRead bool
}

// Outcome holds the output wheel's path on success, or the error output on failure.
type Outcome struct{ Wheel, Log string }

// Cases returns the fast cases; see also LargeCases.
func Cases() []Case {
	return slices.Concat(recordCases(), layoutCases(), zipCases(), nonWheelCases(), patchCases(), recipeCases(), elfCases())
}

// CheckOutcomes compares outcomes, keyed by case name, with each case's expectations.
func CheckOutcomes(t *testing.T, cases []Case, outcomes map[string]Outcome) {
	for _, c := range cases {
		t.Run(c.Name, func(t *testing.T) {
			switch outcome := outcomes[c.Name]; {
			case c.ExpectedError != nil && outcome.Wheel != "":
				t.Errorf("succeeded, expected an error containing %q", c.ExpectedError)
			case c.ExpectedError != nil:
				expectText(t, "the error", outcome.Log, c.ExpectedError...)
			case outcome.Wheel == "":
				t.Errorf("unexpected error: %s", outcome.Log)
			default:
				c.checkOutput(t, outcome.Wheel, outcomes)
			}
		})
	}
}

func (c Case) checkOutput(t *testing.T, path string, outcomes map[string]Outcome) {
	expectText(t, "the provenance", string(readFile(t, path+".provenance.json")), c.Provenance...)
	if c.Filename != "" && filepath.Base(path) != c.Filename {
		t.Errorf("the output is %s, expected %s", filepath.Base(path), c.Filename)
	}
	if c.SameOutputAs != "" && !bytes.Equal(readFile(t, path), readFile(t, outcomes[c.SameOutputAs].Wheel)) {
		t.Errorf("the output differs from that of %s", c.SameOutputAs)
	}
	if c.Check != nil {
		c.Check(t, path)
	}
	if c.TooLargeToRead {
		return
	}
	w := readValidatedWheel(t, path)
	for name, expected := range c.Members {
		if got, found := w.Files[name]; !found || got != expected {
			t.Errorf("member %s is %q (found: %t), expected %q", name, got, found, expected)
		}
	}
	for name, substring := range c.MemberSubstrings {
		expectText(t, name, w.Files[name], substring)
	}
	for _, name := range c.Absent {
		if _, found := w.Files[name]; found {
			t.Errorf("member %s exists, expected it to be absent", name)
		}
	}
	for name, expected := range c.Modes {
		if w.Modes[name] != expected {
			t.Errorf("member %s has the mode %s, expected %s", name, w.Modes[name], expected)
		}
	}
}

func expectText(t *testing.T, label, text string, substrings ...string) {
	t.Helper()
	for _, expected := range substrings {
		if !strings.Contains(text, expected) {
			t.Errorf("%s does not contain %q: %.2000q", label, expected, text)
		}
	}
}

func readFile(t *testing.T, path string) []byte {
	t.Helper()
	contents, err := os.ReadFile(path)
	errortest.Must(t, err)
	return contents
}

func readValidatedWheel(t *testing.T, path string) wheeltest.Wheel {
	t.Helper()
	w, err := wheeltest.ReadValidated(path)
	errortest.Must(t, err)
	return w
}

const (
	demoName  = "demo-1.0-py3-none-any.whl"
	linuxName = "demo-1.0-py3-none-linux_x86_64.whl"
	distInfo  = "demo-1.0.dist-info/"
	record    = distInfo + "RECORD"
	core      = "demo/core.py"
	oldCore   = "import os\n\nANSWER = 41\n\nprint(ANSWER)\n"
	// baseline names the baseline case, a valid wheel without edits.
	baseline = "clean"
)

type files = map[string]string

// newDemoWheel returns a small wheel with core and extraFiles.
func newDemoWheel(filename string, extraFiles files) wheeltest.Wheel {
	w := wheeltest.Wheel{Filename: filename, Files: files{core: oldCore}}
	maps.Copy(w.Files, extraFiles)
	return w
}

func newInput(w wheeltest.Wheel) Input { return Input{w.Filename, w.Bytes()} }

func newDemoInput(extraFiles files) Input { return newInput(newDemoWheel(demoName, extraFiles)) }

func newBaselineInput() Input { return newDemoInput(nil) }

func (in Input) editArchive(change func(*ziptest.Archive)) Input {
	archive := ziptest.Parse(in.Contents)
	change(archive)
	return Input{in.Filename, archive.Bytes()}
}
