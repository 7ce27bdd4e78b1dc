package check

import (
	"errors"
	"io/fs"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/wheel"
)

// subject is the wheel or sdist under check.
type subject struct {
	files interface {
		Names() []string
		Read(name string) ([]byte, error)
	}
	// wheel is nil for an sdist.
	wheel        *wheel.Wheel
	metadataPath string
	recipe       recipe.Resolved
	// upstream is the zero Name if there is no upstream.
	upstream wheelname.Name
	// readUpstream takes a current name, and returns fs.ErrNotExist for an added file.
	readUpstream func(name string) ([]byte, error)
	// binaries caches readBinary, and holds nil for other members.
	binaries map[*wheel.Member]*binary
}

func newWheelSubject(w *wheel.Wheel) *subject {
	s := &subject{files: w, wheel: w, metadataPath: w.DistInfo() + "/METADATA", binaries: map[*wheel.Member]*binary{}}
	s.readUpstream = func(name string) ([]byte, error) {
		member, err := w.Member(name)
		if err != nil {
			return nil, err
		}
		if member = s.getUpstreamMember(member); member == nil {
			return nil, fs.ErrNotExist
		}
		return member.Bytes()
	}
	return s
}

func (s *subject) hasUpstream() bool { return s.upstream.Distribution != "" }

// getUpstreamMember returns nil for an added member.
func (s *subject) getUpstreamMember(member *wheel.Member) *wheel.Member {
	if !s.hasUpstream() {
		return nil
	}
	return member.Upstream()
}

// isSupplied reports whether the recipe provides a member's contents. An ELF edit does not: it keeps the code.
func (s *subject) isSupplied(member *wheel.Member) bool { return !s.hasUpstream() || member.Replaced() }

// listChangedMembers returns the added or changed members with one of the extensions.
func (s *subject) listChangedMembers(extensions ...string) ([]*wheel.Member, error) {
	var changed []*wheel.Member
	for _, member := range s.wheel.Members() {
		if !s.isSupplied(member) || !slices.Contains(extensions, strings.ToLower(path.Ext(member.Name()))) {
			continue
		}
		differs, err := member.DiffersFromUpstream()
		if err != nil {
			return nil, err
		}
		if differs || !s.hasUpstream() {
			changed = append(changed, member)
		}
	}
	return changed, nil
}

// readVersions returns a file's upstream and current contents. before is nil for an added file.
func (s *subject) readVersions(name string) (before, after []byte, err error) {
	if before, err = s.readUpstream(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, nil, err
	}
	after, err = s.files.Read(name)
	return before, after, err
}

// readMetadata returns nil for before if upstream has no readable metadata.
func (s *subject) readMetadata() (before, after *headers.File, err error) {
	beforeText, afterText, err := s.readVersions(s.metadataPath)
	if err != nil {
		return nil, nil, err
	}
	before, _ = headers.Parse(beforeText)
	after, err = headers.Parse(afterText)
	return before, after, err
}

// isUnderDirectory reports whether one of a member's directories has one of the names.
func isUnderDirectory(member string, names ...string) bool {
	return slices.ContainsFunc(strings.Split(path.Dir(member), "/"), func(directory string) bool { return slices.Contains(names, directory) })
}

// isTestOrExample reports whether a member is outside the code that the distribution runs.
func isTestOrExample(member string) bool {
	return isUnderDirectory(member, "test", "tests", "example", "examples", "_examples", "doc", "docs")
}
