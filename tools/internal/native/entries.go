package native

import (
	"fmt"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/finding"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/native/loader"
	"rules_rewheel/tools/internal/python/wheelname"
)

// ListEntryFindings runs the check search-path-entry on the unedited objects of the wheel with that name.
func ListEntryFindings(objects []*loader.Object, name wheelname.Name) (findings []finding.Finding) {
	var messages []string
	for _, object := range objects {
		if err := checkEntries(object.Path, elffile.Values{}, object.Values, hasMuslTag(name)); err != nil {
			messages = append(messages, err.Error())
		}
	}
	for _, message := range textutil.Truncate(messages, finding.MaxPerCheck) {
		findings = append(findings, finding.Finding{Check: searchPathEntryCheck, Message: message})
	}
	return findings
}

// checkEntries fails for a new search path entry or DT_NEEDED name that the member's loader would not expand.
func checkEntries(member string, before, after elffile.Values, isMuslWheel bool) error {
	isMusl := isMuslWheel || usesMusl(after)
	entries := textutil.Subtract(after.SearchPath(), before.SearchPath())
	for _, entry := range entries {
		if problem := describeInvalidEntry(entry, isMusl); problem != "" {
			return fmt.Errorf("member %q: the search path entry %q %s", member, entry, problem)
		}
	}
	for _, entry := range after.SearchPath() {
		if problem := describeInvalidToken(entry, true); isMusl && len(entries) > 0 && problem != "" {
			return fmt.Errorf("member %q: the existing search path entry %q %s", member, entry, problem)
		}
	}
	for _, name := range textutil.Subtract(after.Needed, before.Needed) {
		if isMusl && strings.Contains(name, "$") {
			return fmt.Errorf("member %q: musl expands nothing in the DT_NEEDED name %q; use the file name, and `append_search_path`", member, name)
		} else if problem := describeInvalidEntry(name, isMusl); strings.ContainsAny(name, "$/") && problem != "" {
			return fmt.Errorf("member %q: the DT_NEEDED name %q %s", member, name, problem)
		}
	}
	return nil
}

func hasMuslTag(name wheelname.Name) bool {
	return slices.ContainsFunc(name.Platform, func(tag string) bool { return strings.HasPrefix(tag, "musllinux") })
}

func usesMusl(v elffile.Values) bool {
	return strings.Contains(v.Interpreter, "/ld-musl-") ||
		slices.ContainsFunc(v.Needed, func(name string) bool { return strings.HasPrefix(name, "libc.musl-") })
}

// describeInvalidEntry completes the sentence "the entry ...", or returns "" for a valid one.
func describeInvalidEntry(entry string, isMusl bool) string {
	token, _ := elffile.CutToken(entry)
	switch problem := describeInvalidToken(entry, isMusl); {
	case strings.Contains(entry, "$$") || strings.Contains(entry, `\$`):
		return "is escaped for make or a shell, but the loader reads it literally; write a plain $ORIGIN"
	case problem != "":
		return problem
	case strings.HasPrefix(entry, "~"):
		return "starts with ~, which the loader does not expand; write an absolute path"
	case token != "ORIGIN" && !strings.HasPrefix(entry, "/"):
		return "is relative to the working directory of the process; start it with $ORIGIN or /"
	}
	return ""
}

func describeInvalidToken(entry string, isMusl bool) string {
	for _, text := range strings.Split(entry, "$")[1:] {
		switch token, _ := elffile.CutToken("$" + text); {
		case token == "ORIGIN":
		case isMusl:
			return fmt.Sprintf("contains $%s, but musl expands only $ORIGIN, and ignores a search path with any other token; write the directory's path", token)
		case token != "LIB" && token != "PLATFORM":
			return fmt.Sprintf("contains $%s, but the loader expands only $ORIGIN, $LIB and $PLATFORM, and no environment variable; write the directory's path", token)
		}
	}
	return ""
}
