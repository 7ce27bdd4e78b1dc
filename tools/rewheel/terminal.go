package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strconv"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"golang.org/x/term"
)

type color string

const (
	bold   color = "1"
	red    color = "31"
	green  color = "32"
	yellow color = "33"
	cyan   color = "36"
)

func isTerminal(out *os.File) bool {
	return term.IsTerminal(int(out.Fd())) && os.Getenv("TERM") != "dumb"
}

// colorizer makes text safe to print, and colors it if it is meant for a terminal.
type colorizer func(c color, text string) string

func newColorizer(out *os.File) colorizer {
	if !isTerminal(out) || os.Getenv("NO_COLOR") != "" {
		return func(_ color, text string) string { return escapeForTerminal(text) }
	}
	return func(c color, text string) string {
		return "\x1b[" + string(c) + "m" + escapeForTerminal(text) + "\x1b[0m"
	}
}

// escapeForTerminal escapes the control characters with which text from a wheel could control a terminal.
func escapeForTerminal(text string) string {
	return escapeControls(text, func(r rune) string { return strings.Trim(strconv.QuoteRuneToASCII(r), "'") })
}

func escapeControls(text string, escape func(rune) string) string {
	var safe strings.Builder
	for _, r := range text {
		if (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) && r != '\n' && r != '\t' {
			safe.WriteString(escape(r))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

func printError(err error) {
	fmt.Fprintln(os.Stderr, newColorizer(os.Stderr)(red, "rewheel:"), escapeForTerminal(err.Error()))
}

func printWarnings(command *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		fmt.Fprintln(os.Stderr, newColorizer(os.Stderr)(yellow, "rewheel: warning:"), escapeForTerminal(addFlagNames(command, warning)))
	}
}

// printHint prints one line to standard output.
func printHint(format string, args ...any) {
	fmt.Fprintln(stdout, escapeForTerminal(fmt.Sprintf(format, args...)))
}

func printRow(colorize colorizer, c color, label, text string) {
	fmt.Fprintf(stdout, "  %s %s\n", colorize(c, fmt.Sprintf("%-9s", label)), strings.ReplaceAll(escapeForTerminal(text), "\n", "\n          "))
}

// escapeNewlines keeps a value from a wheel from appearing as several rows.
func escapeNewlines(text string) string {
	return strings.ReplaceAll(escapeForTerminal(text), "\n", `\n`)
}

// printJSON serves --json.
func printJSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	if err := encoder.Encode(value); err != nil {
		return err
	}
	// The encoder escapes only the controls below the space.
	_, err := fmt.Fprint(stdout, escapeControls(text.String(), func(r rune) string { return fmt.Sprintf(`\u%04x`, r) }))
	return err
}
