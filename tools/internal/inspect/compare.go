package inspect

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"

	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/wheel"
)

// Comparison lists the differences between two wheels. It omits RECORD, which is derived from the members.
type Comparison struct {
	Metadata  []FieldDiff  `json:"metadata"`
	Members   []MemberDiff `json:"members"`
	Unchanged int          `json:"unchanged"`
	// Problems are the validation errors found in either wheel.
	Problems []string `json:"problems"`
}

// FieldDiff lists the removed and added values of one field.
type FieldDiff struct {
	Name    string   `json:"name"`
	Removed []string `json:"removed"`
	Added   []string `json:"added"`
}

// Compare compares two wheels that were opened as Lenient. It compares contents, not RECORD's hashes.
func Compare(a, b *wheel.Wheel, withHunks bool) (Comparison, error) {
	result := Comparison{Metadata: compareMetadata(a, b), Members: []MemberDiff{}, Problems: []string{}}
	// The .dist-info and .data directory names contain the version, so members are paired by their names in b.
	pairs := map[string]*memberPair{}
	byMember := map[*wheel.Member]*memberPair{}
	var members []*wheel.Member
	for _, member := range b.Members() {
		p := &memberPair{new: member}
		pairs[b.RenamedPath(member.Name(), b.Name())], byMember[member], members = p, p, append(members, member)
	}
	for _, member := range a.Members() {
		p := pairs[a.RenamedPath(member.Name(), b.Name())]
		if p == nil || p.old != nil {
			p = &memberPair{}
			byMember[member], members = p, append(members, member)
		}
		p.old = member
	}
	budget := semaphore.NewWeighted(maxBytesInFlight)
	// Errors are stored in the pair, since b would attribute a returned error to itself.
	err := b.ForEach(members, func(member *wheel.Member) error {
		p := byMember[member]
		p.diff, p.err = p.compare(withHunks, budget)
		return nil
	})
	for _, member := range members {
		switch p := byMember[member]; {
		case p.err != nil:
			return result, p.err
		case p.diff == nil:
			result.Unchanged++
		default:
			result.Members = append(result.Members, *p.diff)
		}
	}
	slices.SortFunc(result.Members, func(x, y MemberDiff) int { return cmp.Compare(x.Name, y.Name) })
	for _, w := range []*wheel.Wheel{a, b} {
		for _, problem := range w.Problems() {
			result.Problems = append(result.Problems, w.Path()+": "+problem.Error())
		}
	}
	return result, err
}

func compareMetadata(a, b *wheel.Wheel) []FieldDiff {
	fields := appendFieldDiff([]FieldDiff{}, "Tag", a.Name().Tags(), b.Name().Tags())
	fields = appendFieldDiff(fields, "Build", strings.Fields(a.Name().Build), strings.Fields(b.Name().Build))
	for _, key := range []string{"Name", "Version", "Requires-Python", "Requires-Dist", "Provides-Extra"} {
		fields = appendFieldDiff(fields, key, readHeaderValues(a, "METADATA", key), readHeaderValues(b, "METADATA", key))
	}
	return fields
}

// appendFieldDiff appends nothing if both sides have the same values.
func appendFieldDiff(fields []FieldDiff, name string, old, updated []string) []FieldDiff {
	field := FieldDiff{name, textutil.Subtract(old, updated), textutil.Subtract(updated, old)}
	if len(field.Removed)+len(field.Added) == 0 {
		return fields
	}
	return append(fields, field)
}
