package pin

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/python/pep508"
)

// uvOptions is a uv.toml, or the [tool.uv] table of a pyproject.toml.
type uvOptions struct {
	Index []struct {
		Name, URL         string
		Default, Explicit bool
	}
	IndexURL       string   `toml:"index-url"`
	ExtraIndexURLs []string `toml:"extra-index-url"`
	NoIndex        bool     `toml:"no-index"`
	Pip            *uvOptions
	Sources        map[string]any // each a table, or an array of tables
}

func (o *uvOptions) convert(source string) indexSettings {
	settings := indexSettings{source: source}
	for _, options := range []*uvOptions{o.Pip, o} {
		if options == nil {
			continue
		}
		for _, index := range options.Index {
			if index.Default {
				settings.defaults = append(settings.defaults, namedIndex{index.Name, index.URL})
			} else if !index.Explicit {
				settings.extras = append(settings.extras, namedIndex{index.Name, index.URL})
			}
		}
		settings.defaults = append(settings.defaults, splitIndexes(options.IndexURL)...)
		settings.extras = append(settings.extras, splitIndexes(strings.Join(options.ExtraIndexURLs, " "))...)
		settings.noIndex = settings.noIndex || options.NoIndex
	}
	return settings
}

// findSourceIndexes returns the indexes that [tool.uv.sources] assigns to project.
func (o *uvOptions) findSourceIndexes(project string) (indexes []namedIndex) {
	for name, value := range o.Sources {
		if !pep508.SameName(name, project) {
			continue
		}
		sources, isArray := value.([]any)
		if !isArray {
			sources = []any{value}
		}
		for _, source := range sources {
			table, _ := source.(map[string]any)
			for _, index := range o.Index {
				if table["index"] == index.Name {
					indexes = append(indexes, namedIndex{index.Name, index.URL})
				}
			}
		}
	}
	return indexes
}

func readUVEnvironment() indexSettings {
	read := func(variables ...string) (indexes []namedIndex) {
		for _, variable := range variables {
			for _, index := range splitIndexes(os.Getenv(variable)) {
				if name, address, isNamed := strings.Cut(index.address, "="); isNamed && !strings.Contains(name, ":") {
					index = namedIndex{name, address}
				}
				indexes = append(indexes, index)
			}
		}
		return indexes
	}
	return indexSettings{source: "a UV_* environment variable", defaults: read("UV_DEFAULT_INDEX", "UV_INDEX_URL"), extras: read("UV_INDEX", "UV_EXTRA_INDEX_URL")}
}

// listUVFiles returns uv's configuration files, in order of precedence. Every ancestor of dir is included, since it may be a workspace root.
func listUVFiles(dir string) (paths []string, err error) {
	if explicit := os.Getenv("UV_CONFIG_FILE"); explicit != "" {
		_, err := os.Stat(explicit)
		return []string{explicit}, err
	} else if isTrue(os.Getenv("UV_NO_CONFIG")) {
		return nil, nil
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	for previous := ""; dir != previous; previous, dir = dir, filepath.Dir(dir) {
		paths = append(paths, filepath.Join(dir, "uv.toml"), filepath.Join(dir, "pyproject.toml"))
	}
	user, system := listConfigDirectories()
	directories := slices.Concat([]string{user}, system, []string{"/etc"})
	if runtime.GOOS == "windows" {
		directories = []string{os.Getenv("APPDATA"), os.Getenv("ProgramData")}
	}
	for _, directory := range directories {
		paths = append(paths, filepath.Join(directory, "uv", "uv.toml"))
	}
	return paths, nil
}

// readUVFiles returns each file's settings or, if a file assigns indexes to project, only those as source.
func readUVFiles(dir, project string) (all []indexSettings, source *indexSettings, err error) {
	paths, err := listUVFiles(dir)
	if err != nil {
		return nil, nil, err
	}
	for _, path := range paths {
		text, err := readOptionalFile(path)
		if err != nil {
			return nil, nil, err
		}
		var pyproject struct{ Tool struct{ UV uvOptions } }
		options := &pyproject.Tool.UV
		var target any = options
		if filepath.Base(path) == "pyproject.toml" {
			target = &pyproject
		}
		if err := toml.Unmarshal(text, target); err != nil {
			return nil, nil, fmt.Errorf("cannot read uv's index settings from %s: %w; correct the file, or set `index_url`", path, err)
		}
		if indexes := options.findSourceIndexes(project); len(indexes) > 0 {
			return nil, &indexSettings{source: path, extras: indexes}, nil
		}
		all = append(all, options.convert(path))
	}
	return all, nil, nil
}

// addUVCredentials applies UV_INDEX_NAME_USERNAME and UV_INDEX_NAME_PASSWORD.
func addUVCredentials(address *url.URL, name string) *url.URL {
	prefix := "UV_INDEX_" + regexp.MustCompile(`[^A-Z0-9]`).ReplaceAllString(strings.ToUpper(name), "_")
	user := cmp.Or(os.Getenv(prefix+"_USERNAME"), address.User.Username())
	if password := os.Getenv(prefix + "_PASSWORD"); name != "" && password != "" {
		address.User = url.UserPassword(user, password)
	} else if name != "" && user != "" && address.User == nil {
		address.User = url.User(user)
	}
	return address
}
