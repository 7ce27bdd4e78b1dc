package loader_test

import (
	"debug/elf"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
)

// parseObject parses "PATH key=value...". List values are comma-separated.
func parseObject(description string) *loader.Object {
	words := strings.Fields(description)
	o := &loader.Object{Path: words[0]}
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); key {
		case "needs":
			o.Values.Needed = strings.Split(value, ",")
		case "rpath":
			o.Values.Rpath = strings.Split(value, ",")
		case "runpath":
			o.Values.Runpath = strings.Split(value, ",")
		case "soname":
			o.Values.Soname = value
		case "musl":
			o.IsMusl = true
		case "foreign":
			o.Target = elffile.Target{Machine: elf.EM_AARCH64}
		}
	}
	return o
}

func TestSearchOrder(t *testing.T) {
	for name, c := range map[string]struct {
		objects  []string
		expected string // the provider of each dependency in load order, or "-"
	}{
		"RPATH is inherited":                        {[]string{"p/a needs=b rpath=$ORIGIN/l", "p/l/b needs=c", "p/l/c"}, "p/l/b p/l/c"},
		"RUNPATH is not inherited":                  {[]string{"p/a needs=b runpath=$ORIGIN/l", "p/l/b needs=c", "p/l/c"}, "p/l/b -"},
		"an empty RUNPATH disables inheritance":     {[]string{"p/a needs=b rpath=$ORIGIN/l", "p/l/b needs=c runpath=", "p/l/c"}, "p/l/b -"},
		"RUNPATH overrides RPATH":                   {[]string{"p/a needs=b rpath=$ORIGIN runpath=/opt", "p/b"}, "-"},
		"RPATH is inherited across a RUNPATH":       {[]string{"p/a needs=b rpath=$ORIGIN,$ORIGIN/l", "p/b needs=c runpath=$ORIGIN", "p/c needs=d", "p/l/d"}, "p/b p/c p/l/d"},
		"the first directory has precedence":        {[]string{"p/a needs=b runpath=/opt,${ORIGIN}/2/,$ORIGIN/1,$ORIGIN/2", "p/1/b", "p/2/b"}, "p/2/b"},
		"other targets are skipped":                 {[]string{"p/a needs=b runpath=$ORIGIN/1,$ORIGIN/2", "p/1/b foreign", "p/2/b"}, "p/2/b"},
		"a loaded name resolves without a search":   {[]string{"p/a needs=b,c runpath=$ORIGIN", "p/b needs=c", "p/c"}, "p/b p/c p/c"},
		"a loaded SONAME resolves without a search": {[]string{"p/a needs=b,c runpath=$ORIGIN", "p/b needs=c.1", "p/c soname=c.1"}, "p/b p/c p/c"},
		"an unloaded SONAME does not resolve":       {[]string{"p/a needs=c.1 runpath=$ORIGIN", "p/c soname=c.1"}, "-"},
		"DT_NEEDED may be a path":                   {[]string{"p/a needs=$ORIGIN/../q/b,q/b", "q/b"}, "q/b -"},
		"$ORIGIN may have a suffix":                 {[]string{"p/a needs=b,c,d runpath=${ORIGIN}.libs,$ORIGIN-2,$ORIGIN_3", "p.libs/b", "p-2/c", "p_3/d"}, "p.libs/b p-2/c -"},
		"musl inherits RUNPATH":                     {[]string{"p/a needs=b runpath=$ORIGIN/l musl", "p/l/b needs=c runpath=/opt musl", "p/l/c musl"}, "p/l/b p/l/c"},
		"musl ignores SONAME":                       {[]string{"p/a needs=c,c.1 runpath=$ORIGIN musl", "p/c soname=c.1 musl"}, "p/c -"},
		"cycles terminate":                          {[]string{"p/a needs=b rpath=$ORIGIN", "p/b needs=a"}, "p/b p/a"},
	} {
		var objects []*loader.Object
		for _, description := range c.objects {
			objects = append(objects, parseObject(description))
		}
		var found []string
		for binding := range loader.NewResolver(objects).Load(objects[0]) {
			if binding.Provider == nil {
				found = append(found, "-")
			} else {
				found = append(found, binding.Provider.Path)
			}
		}
		if got := strings.Join(found, " "); got != c.expected {
			t.Errorf("%s: found %q, expected %q", name, got, c.expected)
		}
	}
}
