package install

import (
	"fmt"
	"strings"
	"unicode"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/wheel"
)

// ReadEntryPoints returns the text of the wheel's entry_points.txt, which is empty if it has none.
func ReadEntryPoints(w *wheel.Wheel) ([]byte, error) {
	name := w.DistInfo() + "/entry_points.txt"
	if !w.Has(name) {
		return nil, nil
	}
	member, err := w.Member(name)
	if err != nil {
		return nil, err
	}
	if err := limits.Check("member "+name, member.Size(), limits.Metadata); err != nil {
		return nil, err
	}
	text, err := member.Bytes()
	if err != nil {
		return nil, err
	}
	return userfile.DecodeText(text)
}

// script is the function that a console script calls. Both parts are dotted Python names.
type script struct{ module, function string }

func (s script) source() string {
	imported, _, _ := strings.Cut(s.function, ".")
	return fmt.Sprintf("import sys\nfrom %s import %s\nif __name__ == \"__main__\":\n    sys.exit(%s())\n", s.module, imported, s.function)
}

// parseScripts returns console and GUI scripts by name. It parses lines like importlib.metadata.
func parseScripts(text string) (map[string]script, error) {
	scripts, inScriptSection, lineNumber := map[string]script{}, false, 0
	for line := range strings.Lines(text) {
		lineNumber++
		switch line = strings.TrimSpace(line); {
		case line == "" || line[0] == '#' || line[0] == ';':
		case line[0] == '[' && strings.HasSuffix(line, "]"):
			section := strings.TrimSpace(strings.Trim(line, "[]"))
			inScriptSection = section == "console_scripts" || section == "gui_scripts"
		case inScriptSection:
			name, parsed, ok := parseScript(line)
			if !ok {
				return nil, fmt.Errorf("line %d is %.200q; expected a file name, =, and module:function; correct it with a patch", lineNumber, line)
			}
			if previous, repeated := scripts[name]; repeated && previous != parsed {
				return nil, fmt.Errorf("line %d redefines the script %q with a different entry point; correct it with a patch", lineNumber, name)
			}
			scripts[name] = parsed
		}
	}
	return scripts, nil
}

func parseScript(line string) (name string, parsed script, ok bool) {
	name, value, _ := strings.Cut(line, "=")
	value, _, _ = strings.Cut(value, "[") // extras
	module, function, _ := strings.Cut(value, ":")
	name, parsed = strings.TrimSpace(name), script{strings.TrimSpace(module), strings.TrimSpace(function)}
	ok = memberpath.Check(name) == nil && !strings.Contains(name, "/") && isDottedName(parsed.module) && isDottedName(parsed.function)
	return name, parsed, ok
}

func isDottedName(text string) bool {
	for part := range strings.SplitSeq(text, ".") {
		if part == "" || strings.ContainsFunc(part, func(r rune) bool { return r != '_' && !unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }) {
			return false
		}
	}
	return true
}
