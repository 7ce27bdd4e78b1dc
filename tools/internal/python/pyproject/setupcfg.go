package pyproject

import "strings"

// setupConfig holds the values of a setup.cfg by section and key. A value keeps its line breaks.
type setupConfig map[string]map[string]string

func parseSetupConfig(text string) setupConfig {
	config := setupConfig{}
	var section, key string
	var lines []string
	flush := func() {
		if config[section] != nil && key != "" {
			config[section][key] = strings.Join(lines, "\n")
		}
		key, lines = "", nil
	}
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		trimmed := strings.TrimSpace(line)
		switch separator := strings.IndexAny(trimmed, "=:"); {
		case trimmed == "" || trimmed[0] == '#' || trimmed[0] == ';':
		case key != "" && (line[0] == ' ' || line[0] == '\t'):
			lines = append(lines, trimmed)
		case trimmed[0] == '[':
			flush()
			section = strings.Trim(trimmed, "[]")
			config[section] = map[string]string{}
		case separator > 0:
			flush()
			key, lines = strings.ReplaceAll(strings.TrimSpace(trimmed[:separator]), "-", "_"), []string{strings.TrimSpace(trimmed[separator+1:])}
		}
	}
	flush()
	return config
}

// splitRequirements splits a value as setuptools does: at line breaks or, if it has none, at semicolons.
func splitRequirements(value string) []string {
	if !strings.Contains(value, "\n") {
		value = strings.ReplaceAll(value, ";", "\n")
	}
	return ListLines(value)
}
