package pin

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
)

// readOptionalFile returns nil for a missing file.
func readOptionalFile(path string) ([]byte, error) {
	text, err := userfile.ReadText(path, limits.Recipe)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	return text, err
}

// listPipFiles returns pip's configuration files. A later one overrides an earlier one.
func listPipFiles() (paths []string) {
	explicit := os.Getenv("PIP_CONFIG_FILE")
	if explicit == os.DevNull {
		return nil
	}
	home, _ := os.UserHomeDir() // without one, no file is found
	user, system := listConfigDirectories()
	name, userDirectories := "pip.conf", []string{filepath.Join(home, ".pip"), filepath.Join(user, "pip")}
	var directories []string
	switch runtime.GOOS {
	case "windows":
		name, directories = "pip.ini", []string{filepath.Join(os.Getenv("ProgramData"), "pip")}
		userDirectories = []string{filepath.Join(home, "pip"), filepath.Join(os.Getenv("APPDATA"), "pip")}
	case "darwin":
		directories = []string{"/Library/Application Support/pip"}
		userDirectories = append(userDirectories, filepath.Join(home, "Library/Application Support/pip"))
	default:
		for _, directory := range system {
			directories = append(directories, filepath.Join(directory, "pip"))
		}
		directories = append(directories, "/etc")
	}
	if _, err := os.Stat(explicit); err != nil {
		directories = append(directories, userDirectories...)
	}
	if prefix := cmp.Or(os.Getenv("VIRTUAL_ENV"), os.Getenv("CONDA_PREFIX")); prefix != "" {
		directories = append(directories, prefix)
	}
	for _, directory := range directories {
		paths = append(paths, filepath.Join(directory, name))
	}
	return append(paths, explicit)
}

func readPipSettings() (environment, files indexSettings, err error) {
	values := map[string]string{}
	for _, path := range listPipFiles() {
		text, err := readOptionalFile(path)
		if err != nil {
			return environment, files, err
		}
		parseINI(string(text), values)
	}
	convert := func(source string, getValue func(key string) string) indexSettings {
		return indexSettings{source, splitIndexes(cmp.Or(getValue("index-url"), getValue("pypi-url"))), splitIndexes(getValue("extra-index-url")), isTrue(getValue("no-index"))}
	}
	environment = convert("a PIP_* environment variable", func(key string) string { return os.Getenv("PIP_" + strings.ToUpper(strings.ReplaceAll(key, "-", "_"))) })
	files = convert("pip's configuration", func(key string) string {
		return cmp.Or(values["install."+key], values["download."+key], values["global."+key])
	})
	return environment, files, nil
}

// parseINI stores each value under SECTION.KEY. As in Python's configparser, a line that is indented more than its key continues the value.
func parseINI(text string, values map[string]string) {
	section, key, keyIndent := "", "", 0
	for line := range strings.Lines(text) {
		trimmed, indent := strings.TrimSpace(line), len(line)-len(strings.TrimLeft(line, " \t"))
		switch separator := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case key != "" && indent > keyIndent:
			if strings.HasSuffix(key, "-url") { // no other list is used
				values[key] += "\n" + trimmed
			}
		case trimmed[0] == '[':
			section, _, _ = strings.Cut(trimmed[1:], "]")
			key = ""
		case separator > 0:
			name := strings.TrimPrefix(strings.TrimSpace(trimmed[:separator]), "--")
			key, keyIndent = section+"."+strings.ToLower(strings.ReplaceAll(name, "_", "-")), indent
			values[key] = strings.TrimSpace(trimmed[separator+1:])
		}
	}
}
