package download

import (
	"cmp"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

type login struct{ machine, user, password string }

// defaultMachine is the machine of a .netrc's default entry.
const defaultMachine = "\n" // no host name

// readNetrc returns the logins in $NETRC or ~/.netrc.
func readNetrc() ([]*login, error) {
	path := os.Getenv("NETRC")
	if home, err := os.UserHomeDir(); err == nil {
		path = cmp.Or(path, filepath.Join(home, ".netrc"))
	}
	text, err := userfile.ReadText(path, limits.Recipe)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return parseNetrc(string(text)), err
}

// findLogin returns the first login for machine, or nil. If user is not nil, the login must have that name or none.
func findLogin(logins []*login, machine string, user *url.Userinfo) *url.Userinfo {
	for _, entry := range logins {
		if entry.machine == strings.ToLower(machine) && (user == nil || entry.user == "" || entry.user == user.Username()) {
			return url.UserPassword(cmp.Or(entry.user, user.Username()), entry.password)
		}
	}
	return nil
}

// parseNetrc skips unknown words, since other programs keep their own keys in the file.
func parseNetrc(text string) (logins []*login) {
	tokenPattern := regexp.MustCompile(`"(\\.|[^"\\])*"|\S+`)
	entry := new(login)
	startEntry := func(machine string) {
		entry = &login{machine: machine}
		logins = append(logins, entry)
	}
	keyword, inMacro := "", false
	for line := range strings.Lines(text) {
		if inMacro {
			inMacro = strings.TrimSpace(line) != ""
			continue
		}
		for _, token := range tokenPattern.FindAllString(line, -1) {
			if keyword == "" && token[0] == '#' {
				break
			}
			if unquoted, err := strconv.Unquote(token); token[0] == '"' && err == nil {
				token = unquoted
			}
			previous := keyword
			switch keyword = ""; previous {
			case "machine":
				startEntry(strings.ToLower(token))
			case "login", "user":
				entry.user = token
			case "password":
				entry.password = token
			case "macdef":
				inMacro = true
			case "":
				switch token {
				case "default":
					startEntry(defaultMachine)
				case "machine", "login", "user", "password", "account", "port", "macdef":
					keyword = token
				}
			}
		}
	}
	return logins
}
