package verify

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/wheel"
)

const maxReportedProblems = 20

// changeVerifier checks a manifest's list of changes against the upstream and output wheels.
type changeVerifier struct {
	changes     []manifest.Change
	kind        string // "wheel" or "sdist"
	sourceLabel string // the manifest's origin, for messages: "the provenance" or "the rebuild"
	output      *wheel.Wheel

	mu       sync.Mutex
	problems []string
}

func (c *changeVerifier) addProblem(member, format string, args ...any) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.problems = append(c.problems, "member "+member+" "+fmt.Sprintf(format, args...))
}

func (c *changeVerifier) err() error {
	if len(c.problems) == 0 {
		return nil
	}
	slices.Sort(c.problems)
	return fmt.Errorf("the %s does not match %s:\n  %s", c.kind, c.sourceLabel, strings.Join(textutil.Truncate(c.problems, maxReportedProblems), "\n  "))
}

func (c *changeVerifier) checkOutputs() {
	outputs := indexMembersByName(c.output)
	for _, change := range c.changes {
		if change.Output != "" {
			c.checkHash(outputs[change.Output], change.Output, change.SHA256, "the wheel")
		}
	}
}

func (c *changeVerifier) checkHash(member *wheel.Member, name string, expected *digest.SHA256, wheelLabel string) {
	if member == nil {
		c.addProblem(name, "is not in %s, but %s lists it", wheelLabel, c.sourceLabel)
	} else if found, err := member.SHA256(); err != nil {
		c.addProblem(name, "cannot be read from %s: %v", wheelLabel, err)
	} else if expected == nil || found != *expected {
		c.addProblem(name, "has the SHA-256 %s in %s, but %v in %s", found, wheelLabel, expected, c.sourceLabel)
	}
}

// checkUpstream verifies that each member of both wheels is either listed once or unchanged.
func (c *changeVerifier) checkUpstream(upstream *wheel.Wheel) error {
	originals, outputs := indexMembersByName(upstream), indexMembersByName(c.output)
	for _, change := range c.changes {
		original, output := originals[change.Original], outputs[change.Output]
		delete(originals, change.Original)
		delete(outputs, change.Output)
		if change.Original != "" {
			c.checkHash(original, change.Original, change.OriginalSHA256, "upstream")
		}
		if output != nil {
			c.checkListedChange(change, original, output)
		}
	}
	for name := range outputs {
		if originals[name] == nil {
			c.addProblem(name, "was added, but %s does not list it", c.sourceLabel)
		}
	}
	return upstream.ForEach(slices.Collect(maps.Values(originals)), func(original *wheel.Member) error {
		name, output := original.Name(), outputs[original.Name()]
		if output == nil {
			c.addProblem(name, "was removed, but %s does not list it", c.sourceLabel)
			return nil
		}
		same, err := original.SameContents(output)
		if !same || original.Executable() != output.Executable() {
			c.addProblem(name, "differs from upstream's, but %s does not list it", c.sourceLabel)
		}
		return err
	})
}

func (c *changeVerifier) checkListedChange(change manifest.Change, original, output *wheel.Member) {
	wasExecutable := original != nil && original.Executable()
	executable := wasExecutable
	if change.Executable != nil {
		executable = *change.Executable
	}
	switch {
	case output.Executable() != executable:
		c.addProblem(change.Output, "has an execute bit that does not match %s", c.sourceLabel)
	case change.Output == change.Original && executable == wasExecutable && reflect.DeepEqual(change.SHA256, change.OriginalSHA256):
		c.addProblem(change.Output, "is the same as upstream's, but %s lists it as changed", c.sourceLabel)
	}
}

func indexMembersByName(w *wheel.Wheel) map[string]*wheel.Member {
	members := map[string]*wheel.Member{}
	for _, member := range w.Entries() {
		members[member.Name()] = member
	}
	return members
}
