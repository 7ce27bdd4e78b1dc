package recipe

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/textutil"
)

// Profile declares variables and chooses their values.
type Profile struct {
	Variables map[string]Variable `toml:"variables" flag:"variable" value:"NAME=TABLE" help:"variables, used as {name} or, for one dotted part, {name.0}"`
	Values    map[string]string   `toml:"profile" flag:"profile" value:"NAME=VALUE" help:"values of the variables"`
}

// Variable is one value that a profile can choose.
type Variable struct {
	Pattern string `toml:"pattern" help:"regular expression that the whole value must match"`
	Default string `toml:"default" help:"value if the variable is unset"`
	Env     string `toml:"env" help:"environment variable that sets the value; ignored in Bazel"`
	Loose   bool   `toml:"loose" help:"allow ranges, URLs or mixed versions in requirements that use the variable, instead of one exact pin"`
}

// selectValues returns the values that Values or else the environment chooses, after checking them and the
// declarations. It is empty when no profile is chosen. getenv is nil where the environment must be ignored.
func (p Profile) selectValues(getenv func(string) string) (map[string]string, error) {
	names := slices.Sorted(maps.Keys(p.Variables))
	for _, name := range slices.Sorted(maps.Keys(p.Values)) {
		if _, declared := p.Variables[name]; !declared {
			return nil, fmt.Errorf("profile: %w", newUnknownVariableError(name, names))
		}
	}
	chosen := map[string]string{}
	for _, name := range names {
		variable := p.Variables[name]
		value, source := strings.TrimSpace(p.Values[name]), "the profile's value"
		if value == "" && variable.Env != "" && getenv != nil {
			value, source = strings.TrimSpace(getenv(variable.Env)), "$"+variable.Env+"'s value"
		}
		if !isIdentifier(name) {
			return nil, fmt.Errorf("%q cannot name a variable: expected ASCII letters, digits and underscores, not starting with a digit", name)
		}
		if err := errors.Join(variable.check("the default", variable.Default), variable.check(source, value)); err != nil {
			return nil, fmt.Errorf("variable %s: %w", name, err)
		}
		if value != "" {
			chosen[name] = value
		}
	}
	return chosen, nil
}

// Expects reports whether a value is the default, or matches a pattern that the variable has.
func (v Variable) Expects(value string) bool {
	return value != "" && (value == v.Default || v.Pattern != "" && v.check("", value) == nil)
}

func (v Variable) check(source, value string) error {
	if v.Pattern == "" {
		return nil
	}
	pattern, err := regexp.Compile(v.Pattern)
	if err != nil {
		return fmt.Errorf("pattern: %w", err)
	}
	pattern.Longest()
	if value != "" && pattern.FindString(value) != value {
		return fmt.Errorf("%s %q does not match the pattern %s", source, value, v.Pattern)
	}
	return nil
}

func newUnknownVariableError(name string, declared []string) error {
	return fmt.Errorf("the recipe declares no variable %q%s", name, textutil.DidYouMean(name, declared))
}

// Resolve substitutes the variables in a copy of the recipe, whose Values then hold all that were chosen.
// It also gives a recipe with fixes its default LocalVersion. getenv is nil where the environment must be ignored.
func (r Recipe) Resolve(getenv func(string) string) (Resolved, error) {
	if len(r.When) > 0 {
		return Resolved{}, errors.New("the recipe has `when` sections, which apply only to an upstream wheel")
	}
	chosen, err := r.selectValues(getenv)
	if err != nil {
		return Resolved{}, err
	}
	r.Values = chosen
	f := substituter{Profile: r.Profile}

	// Without a profile a wheel has its base version, though its pins are the defaults.
	used := findPlaceholders(r.LocalVersion)
	omitsLabel := len(used) > 0 && !slices.ContainsFunc(used, f.isChosen) && !slices.ContainsFunc(used, f.isUnknown)
	if omitsLabel {
		r.LocalVersion = ""
	}
	f.substitute("version", &r.Version)
	f.substitute("local_version", &r.LocalVersion)
	fixLabel, err := r.deriveFixLabel()
	if err != nil {
		return Resolved{}, err
	}
	r.LocalVersion = cmp.Or(r.LocalVersion, fixLabel)
	if omitsLabel && r.Version+r.LocalVersion+r.CommitID == "" {
		r.VersionFiles = nil // they have nothing to change, which would be an error
	}
	f.substituteMetadata(&r.Metadata)
	f.substituteELF(&r.ELFRule)
	r.ELFRules = slices.Clone(r.ELFRules)
	for i := range r.ELFRules {
		f.substituteELF(&r.ELFRules[i])
	}
	if f.err != nil {
		return Resolved{}, f.err
	}
	return Resolved(r), nil
}

// DynamicFields returns the METADATA fields that depend on the profile, sorted. An sdist marks them
// Dynamic. Version is never among them, since it may not be.
func (r Recipe) DynamicFields() []string {
	return r.fieldsEditedBy(func(text string) bool { return len(r.Variables) > 0 && len(findPlaceholders(text)) > 0 })
}
