package pin

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
)

// PublicIndexURL is the index that applies where no setting names one.
const PublicIndexURL = "https://pypi.org/simple"

// indexSettings are the indexes that one environment, configuration file or lock file names.
type indexSettings struct {
	source string // for messages
	// defaults replace the public index, and extras are searched before it.
	defaults, extras []namedIndex
	noIndex          bool
}

// namedIndex has a name only in uv's settings.
type namedIndex struct{ name, address string }

func splitIndexes(text string) (indexes []namedIndex) {
	for address := range strings.FieldsSeq(text) {
		indexes = append(indexes, namedIndex{address: address})
	}
	return indexes
}

// FindIndexes returns the indexes that uv's and pip's settings name for project in dir, in search order: the extra
// indexes, then the default one. The public index is included only if a setting names it, or none names any.
func FindIndexes(dir, project string) ([]*url.URL, error) {
	return findIndexes(dir, project, &lockfile.Lock{})
}

// findIndexes gives the index options of lock, a requirements file, precedence over the settings.
func findIndexes(dir, project string, lock *lockfile.Lock) ([]*url.URL, error) {
	own := indexSettings{source: "an index option", defaults: splitIndexes(expandVariables(lock.IndexURL)),
		extras: splitIndexes(expandVariables(strings.Join(lock.ExtraIndexURLs, " ")))}
	if len(own.defaults) > 0 {
		return selectIndexes(own)
	}
	uvFiles, source, err := readUVFiles(dir, project)
	if err != nil {
		return nil, err
	} else if source != nil {
		return selectIndexes(*source)
	}
	pipEnvironment, pipFiles, err := readPipSettings()
	if err != nil {
		return nil, err
	}
	return selectIndexes(slices.Concat([]indexSettings{own, readUVEnvironment(), pipEnvironment}, uvFiles, []indexSettings{pipFiles})...)
}

// selectIndexes takes settings in order of precedence. On error, it still returns the valid indexes, for their credentials.
func selectIndexes(all ...indexSettings) (indexes []*url.URL, err error) {
	add := func(settings indexSettings, named []namedIndex) {
		for _, index := range named {
			if address, parseErr := download.Parse(index.address); parseErr != nil {
				err = errors.Join(err, fmt.Errorf("%s names an unsupported index: %w; set `index_url`", settings.source, parseErr))
			} else if !slices.ContainsFunc(indexes, func(other *url.URL) bool { return *other == *address }) {
				indexes = append(indexes, addUVCredentials(address, index.name))
				if redact.MayContainToken(address) {
					err = errors.Join(err, fmt.Errorf("%s names an index on %s whose path may contain a token, which would be recorded with each URL; "+
						"move the token to .netrc, or set `index_url` to a URL that may be recorded", settings.source, address.Host))
				}
			}
		}
	}
	for _, settings := range all {
		add(settings, settings.extras)
	}
	for _, settings := range all {
		if settings.noIndex && len(indexes) == 0 {
			return nil, fmt.Errorf("%s sets no-index; set `index_url`", settings.source)
		} else if len(settings.defaults) > 0 {
			add(settings, settings.defaults[:1])
			break
		}
	}
	if len(indexes) == 0 && err == nil {
		add(indexSettings{}, splitIndexes(PublicIndexURL))
	}
	return indexes, err
}

var variablePattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\$\{\w+\}`) })

// expandVariables expands ${NAME}, as pip does in a requirements file.
func expandVariables(text string) string {
	return variablePattern().ReplaceAllStringFunc(text, func(variable string) string {
		return cmp.Or(os.Getenv(variable[2:len(variable)-1]), variable)
	})
}

func isTrue(value string) bool {
	return slices.Contains([]string{"1", "true", "t", "yes", "y", "on"}, strings.ToLower(value))
}

// listConfigDirectories returns the user's and then the system's XDG directories.
func listConfigDirectories() (user string, system []string) {
	home, _ := os.UserHomeDir() // without one, no file is found
	return cmp.Or(os.Getenv("XDG_CONFIG_HOME"), filepath.Join(home, ".config")), filepath.SplitList(cmp.Or(os.Getenv("XDG_CONFIG_DIRS"), "/etc/xdg"))
}
