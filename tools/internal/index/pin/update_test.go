package pin

import (
	"strings"
	"testing"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
)

var newPin = Pin{Wheels: []Wheel{{URL: "https://files.invalid/new.whl", SHA256: errortest.MustValue(digest.Parse(hashA))}}}

const moduleTemplate = "\ufeff" + `# pins.wheel(name = "demo", urls = {})
text = """pins.wheel(name = "demo", urls = {})"""
pins.wheel(name = "other", urls = {"https://files.invalid/#other": "0"})
my_pins.wheel(
  auth_patterns = {"urls": "}"},
  urls = {BODY},  # trailing
  name = 'demo',
)`

func TestReplaceURLsChangesNothingElse(t *testing.T) {
	for _, newline := range []string{"\n", "\r\n"} {
		format := func(body string) string {
			return strings.ReplaceAll(strings.Replace(moduleTemplate, "BODY", body, 1), "\n", newline)
		}
		expected := format("\n      # why\n      \"https://files.invalid/new.whl\": \"" + hashA + "\",\n  ")
		if got, err := newPin.replaceURLs(format("'old': '0',  # why\n"), "demo"); got != expected {
			t.Errorf("got %v\n%s\nexpected\n%s", err, got, expected)
		}
		current := format("'https://files.invalid/new.whl':'" + hashA + "'")
		if got, err := newPin.replaceURLs(current, "demo"); got != current {
			t.Errorf("an up-to-date block became %s, %v", got, err)
		}
	}
}

func TestReplaceURLsErrors(t *testing.T) {
	for text, expected := range map[string]string{
		`pins.wheel(name = "other", urls = {})`:               `found 0 among ["other"]`,
		`pins.wheel(name = "demo") pins.wheel(name = "demo")`: "found 2",
		`pins.wheel(name = "demo", urls = URLS)`:              "not a dict of literal strings",
		`pins.wheel(name = "demo", urls = {BASE + "a": "0"})`: "not a dict of literal strings",
		`pins.wheel(name = "demo", urls = {} | MORE)`:         "not a dict of literal strings",
		`pins.wheel(name = "demo")`:                           "not a dict of literal strings",
		`pins.wheel(name = "demo", urls = {`:                  "no closing parenthesis",
	} {
		_, err := newPin.replaceURLs(text, "demo")
		errortest.Expect(t, err, expected)
	}
}

// FuzzConfiguration checks that an update is idempotent, and that no pip.conf causes a panic.
func FuzzConfiguration(f *testing.F) {
	f.Add(strings.Replace(moduleTemplate, "BODY", "'a': 'b', # c\n", 1))
	f.Add("[global]\nindex-url = a\n  b\n")
	f.Fuzz(func(t *testing.T, text string) {
		parseINI(text, map[string]string{})
		if once, err := newPin.replaceURLs(text, "demo"); err == nil {
			if twice, err := newPin.replaceURLs(once, "demo"); twice != once {
				t.Errorf("%q became %q, %v", once, twice, err)
			}
		}
	})
}
