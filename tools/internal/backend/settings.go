package backend

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// settings holds a frontend's config settings, split into this backend's and the inner backend's.
type settings struct {
	pyOnly  bool
	profile map[string]string
	inner   map[string]any
}

func parseSettings(text string) (s settings, err error) {
	if err := json.Unmarshal([]byte(text), &s.inner); err != nil {
		return s, fmt.Errorf("config settings: %w", err)
	}
	s.profile = map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(s.inner)) {
		// A repeated key has a list of values.
		values, isList := s.inner[key].([]any)
		if !isList {
			values = []any{s.inner[key]}
		}
		name := strings.TrimPrefix(key, "--")
		variable, isProfile := strings.CutPrefix(name, "profile.")
		// profile=NAME=VALUE mirrors the command's flag. Any other value is for the inner backend, such as a Cargo profile.
		isPair := name == "profile" && !slices.ContainsFunc(values, func(value any) bool { return !strings.Contains(fmt.Sprint(value), "=") })
		if !isProfile && !isPair && name != "py-only" && name != "python-only" {
			continue
		}
		for _, value := range values {
			text := ""
			if value != nil {
				text = strings.TrimSpace(fmt.Sprint(value))
			}
			if isPair {
				variable, text, _ = strings.Cut(text, "=")
			}
			if isProfile || isPair {
				err = s.setVariable(variable, text)
			} else {
				err = s.setPyOnly(text)
			}
			if err != nil {
				return s, fmt.Errorf("config setting %s: %w", key, err)
			}
		}
		delete(s.inner, key)
	}
	return s, nil
}

func (s *settings) setVariable(variable, value string) error {
	if previous, isSet := s.profile[variable]; isSet && previous != value {
		return fmt.Errorf("specified twice with different values: %q and %q", previous, value)
	}
	s.profile[variable] = value
	return nil
}

func (s *settings) setPyOnly(value string) error {
	switch strings.ToLower(value) {
	case "", "1", "true", "yes", "on":
		s.pyOnly = true
	case "0", "false", "no", "off":
	default:
		return fmt.Errorf("expected true or false, found %q", value)
	}
	return nil
}
