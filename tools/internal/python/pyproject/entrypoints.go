package pyproject

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
)

const dottedName = `[\pL_][\pL\pM\pN_]*(?:\.[\pL_][\pL\pM\pN_]*)*`

// Installers interpolate a script's name into a path, and its object reference into Python code.
var (
	entryGroupPattern     = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[\w.-]+$`) })
	entryNamePattern      = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^[^\pC\pZ=\[#;](?:(?:[^\pC\pZ=]| )*[^\pC\pZ=])?$`) })
	entryReferencePattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^` + dottedName + `(?: *: *` + dottedName + `)?(?: *\[[\w., -]*\])?$`)
	})
)

func (d *distInfoBuilder) addEntryPoints() {
	var text strings.Builder
	addGroup := func(key, group string, entries map[string]string, areScripts bool) {
		if len(entries) == 0 {
			return
		}
		fmt.Fprintf(&text, "[%s]\n", group)
		for _, name := range slices.Sorted(maps.Keys(entries)) {
			d.recordError(key, checkEntry(name, entries[name], areScripts))
			fmt.Fprintf(&text, "%s = %s\n", name, entries[name])
		}
		text.WriteString("\n")
	}
	addGroup("scripts", "console_scripts", d.Scripts, true)
	addGroup("gui-scripts", "gui_scripts", d.GUIScripts, true)
	for _, group := range slices.Sorted(maps.Keys(d.EntryPoints)) {
		if group == "console_scripts" || group == "gui_scripts" {
			d.recordError("entry-points", fmt.Errorf("%s belongs in [project.scripts] or [project.gui-scripts]", group))
		} else if !entryGroupPattern().MatchString(group) {
			d.recordError("entry-points", fmt.Errorf("%q is not a valid group name: expected letters, digits, dots, dashes and underscores", group))
		}
		addGroup("entry-points", group, d.EntryPoints[group], false)
	}
	if text.Len() > 0 {
		d.files["entry_points.txt"] = []byte(text.String())
	}
}

func checkEntry(name, reference string, isScript bool) error {
	switch {
	case !entryNamePattern().MatchString(name), isScript && (strings.ContainsAny(name, `/\:`) || strings.Trim(name, ".") == ""):
		return fmt.Errorf("%q is not a valid entry point name", name)
	case !entryReferencePattern().MatchString(reference), isScript && !strings.Contains(reference, ":"):
		return fmt.Errorf("%s is %q; expected an object reference such as package.module:function", name, reference)
	}
	return nil
}
