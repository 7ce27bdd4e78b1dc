package main

import (
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"rules_rewheel/tools/internal/recipe"
)

// addFlagNames translates the `names` in a library's message for the command line: a recipe key
// gains its flag, and another option becomes its flag. A name that command has no flag for stays.
func addFlagNames(command *cobra.Command, message string) string {
	if flag := command.Flag("recipe-json"); flag != nil && flag.Changed {
		return message // Bazel users set attributes, which have the keys' names
	}
	return regexp.MustCompile("`[a-z0-9_]+`").ReplaceAllStringFunc(message, func(quoted string) string {
		name := strings.Trim(quoted, "`")
		for _, field := range recipe.Fields() {
			if field.Key == name && command.Flag(field.Flag) != nil {
				return name + " (--" + field.Flag + ")"
			}
		}
		if flag := command.Flag(strings.ReplaceAll(name, "_", "-")); flag != nil {
			return "--" + flag.Name
		}
		return quoted
	})
}
