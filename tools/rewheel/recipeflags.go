package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"rules_rewheel/tools/internal/recipe"
)

// groupAnnotation marks a flag with its recipe.Field's Group, for the usage text.
const groupAnnotation = "recipe-group"

var errEmptyValue = errors.New("the value is empty")

// recipeFlags is a recipe as a command line gives it: a TOML file or Bazel's JSON, with flags on top.
type recipeFlags struct {
	tomlPath          string
	jsonPaths, inputs []string
	settings          []recipe.Setting
	settingByTarget   map[string]recipe.Setting
}

// register adds a flag for each of keys, and those that name recipe files.
func (f *recipeFlags) register(set *pflag.FlagSet, keys recipe.KeySet) {
	f.settingByTarget = map[string]recipe.Setting{}
	set.Var(singleValue{&f.tomlPath}, "recipe", "TOML recipe `FILE`, with the [keys] below; flags add to its lists and tables, and override the rest")
	set.StringArrayVar(&f.jsonPaths, "recipe-json", nil, "the recipe that a Bazel rule wrote")
	set.StringArrayVar(&f.inputs, "recipe-input", nil, "a file that the JSON recipe refers to")
	cobra.CheckErr(errors.Join(set.MarkHidden("recipe-json"), set.MarkHidden("recipe-input")))
	for _, field := range recipe.Fields() {
		if !keys.Has(field) {
			continue
		}
		flag := set.VarPF(settingValue{f, field}, field.Flag, "", field.Help+" ["+field.Key+"]")
		flag.Annotations = map[string][]string{groupAnnotation: {field.Group}}
		if field.Value == "" {
			flag.NoOptDefVal, flag.DefValue = "true", "false"
		}
	}
}

func (f *recipeFlags) isGiven() bool { return f.tomlPath != "" || len(f.jsonPaths)+len(f.settings) > 0 }

// load applies the flags to the recipe file or, if there is none, to base.
func (f *recipeFlags) load(base recipe.Recipe) (r recipe.Recipe, err error) {
	if r = base; f.tomlPath != "" {
		r, err = recipe.ReadFile(f.tomlPath)
	} else if len(f.jsonPaths) > 0 {
		r, err = f.loadJSON(base)
	}
	for _, setting := range f.settings {
		setting.Apply(&r)
	}
	return r, err
}

func (f *recipeFlags) loadJSON(base recipe.Recipe) (recipe.Recipe, error) {
	var documents [][]byte
	for _, path := range f.jsonPaths {
		document, err := os.ReadFile(path)
		if err != nil {
			return base, err
		}
		documents = append(documents, document)
	}
	attributes, err := recipe.DecodeJSON(documents, f.inputs)
	return base.Merge(attributes), err
}

// settingValue is the pflag.Value of one recipe key.
type settingValue struct {
	flags *recipeFlags
	field recipe.Field
}

func (settingValue) String() string { return "" }

func (v settingValue) Type() string {
	if v.field.Value == "" {
		return "bool"
	}
	return v.field.Value
}

func (v settingValue) Set(text string) error {
	if text == "" {
		return errEmptyValue
	}
	setting, err := v.field.ParseSetting(text)
	if err != nil {
		return err
	}
	if earlier, found := v.flags.settingByTarget[setting.Target()]; found && setting.Conflicts(earlier) {
		err := newRepeatedFlagError(earlier.Text, text)
		if v.field.Value == "PATHS" {
			return fmt.Errorf("%w; join the entries with colons", err)
		}
		return err
	}
	v.flags.settings, v.flags.settingByTarget[setting.Target()] = append(v.flags.settings, setting), setting
	return nil
}

func newRepeatedFlagError(first, second string) error {
	return fmt.Errorf("the flag is specified twice with different values: %q and %q", first, second)
}

// singleValue is a string flag that refuses an empty value or a second one. A plain flag would
// accept either silently, and so skip a recipe or a check that was requested.
type singleValue struct{ target *string }

func (v singleValue) String() string { return *v.target }

func (singleValue) Type() string { return "string" }

func (v singleValue) Set(text string) error {
	switch {
	case text == "": // as from an unset shell variable
		return errEmptyValue
	case *v.target != "" && *v.target != text:
		return newRepeatedFlagError(*v.target, text)
	}
	*v.target = text
	return nil
}
