// Package inspect describes and compares wheels, including invalid ones.
package inspect

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/native"
	"rules_rewheel/tools/internal/wheel"
)

const (
	largestMemberCount = 5
	// Up to this uncompressed size, checking every member takes negligible time.
	autoCheckMaxBytes = 8 << 20
)

// Report holds a wheel's metadata, sizes, native dependencies, check findings and validation errors.
type Report struct {
	Name           string       `json:"name"`
	Version        string       `json:"version"`
	Build          string       `json:"build,omitempty"`
	Tags           []string     `json:"tags"`       // from the file name, which installers use
	WheelTags      []string     `json:"wheel_tags"` // from WHEEL
	RequiresPython string       `json:"requires_python,omitempty"`
	Requires       []string     `json:"requires"`
	Extras         []string     `json:"extras"`
	Members        int          `json:"members"`
	Size           int64        `json:"size"`
	CompressedSize int64        `json:"compressed_size"`
	Largest        []MemberSize `json:"largest"`
	// Directories is a partition of the members, largest first.
	Directories []DirectorySize `json:"directories"`
	ELF         []ELFReport     `json:"elf"`
	NativeSummary
	// GlibcFloor is the highest GLIBC symbol version that a member requires, and GlibcFloorMember one such member.
	GlibcFloor       string          `json:"glibc_floor,omitempty"`
	GlibcFloorMember string          `json:"glibc_floor_member,omitempty"`
	Findings         []check.Finding `json:"findings"`
	// ChecksError is set if the checks could not finish, so that Findings is incomplete.
	ChecksError string `json:"checks_error,omitempty"`
	// Checked reports whether every member's contents were compared with RECORD.
	Checked  bool     `json:"checked"`
	Problems []string `json:"problems"`
}

// MemberSize holds a member's uncompressed and compressed sizes.
type MemberSize struct {
	Name           string `json:"name"`
	Size           int64  `json:"size"`
	CompressedSize int64  `json:"compressed_size"`
}

// Describe reports on a wheel that was opened as Lenient. In a large wheel, it decompresses only
// ELF files and the first bytes of other members, unless checkAll is set.
func Describe(ctx context.Context, w *wheel.Wheel, checkAll bool) (Report, error) {
	name := w.Name()
	r := Report{
		Name: name.Distribution, Version: name.Version.String(), Build: name.Build, Tags: name.Tags(),
		WheelTags: readHeaderValues(w, "WHEEL", "Tag"), Requires: readHeaderValues(w, "METADATA", "Requires-Dist"), Extras: readHeaderValues(w, "METADATA", "Provides-Extra"),
		RequiresPython: cmp.Or(readHeaderValues(w, "METADATA", "Requires-Python")...),
		Largest:        []MemberSize{}, ELF: []ELFReport{}, Problems: []string{},
	}
	members := slices.Clone(w.Members())
	if record := w.Record(); record != nil {
		members = append(members, record)
	}
	for _, member := range members {
		r.Members, r.Size, r.CompressedSize = r.Members+1, r.Size+member.Size(), r.CompressedSize+member.CompressedSize()
	}
	slices.SortStableFunc(members, func(a, b *wheel.Member) int { return cmp.Compare(b.Size(), a.Size()) })
	for _, member := range members[:min(largestMemberCount, len(members))] {
		r.Largest = append(r.Largest, MemberSize{member.Name(), member.Size(), member.CompressedSize()})
	}
	r.Directories = groupByDirectory(members, r.Size)

	r.Checked = checkAll || r.Size <= autoCheckMaxBytes
	auditor := check.NewAuditor(w)
	var mu sync.Mutex
	err := w.ForEach(w.Members(), func(member *wheel.Member) error {
		file, problem := inspectMember(member, auditor, r.Checked)
		mu.Lock()
		defer mu.Unlock()
		if problem != nil {
			r.Problems = append(r.Problems, problem.Error())
		}
		if file != nil {
			r.ELF = append(r.ELF, *file)
		}
		return nil
	})
	if err != nil {
		return r, err
	}
	slices.SortFunc(r.ELF, func(a, b ELFReport) int { return cmp.Compare(a.Member, b.Member) })
	r.NativeSummary = summarizeELF(r.ELF)
	r.runChecks(ctx, auditor)
	r.Findings = append(r.Findings, native.ListEntryFindings(listObjects(r.ELF), name)...)

	for _, problem := range w.Problems() {
		r.Problems = append(r.Problems, problem.Error())
	}
	slices.Sort(r.Problems)
	r.Problems = slices.Compact(r.Problems)
	return r, context.Cause(ctx)
}

// runChecks records an error instead of returning it, since an invalid wheel is still described.
func (r *Report) runChecks(ctx context.Context, auditor *check.Auditor) {
	var floorErr error
	r.GlibcFloor, r.GlibcFloorMember, floorErr = auditor.FindGlibcFloor()
	findings, err := auditor.ListFindings(ctx)
	r.Findings = append([]check.Finding{}, findings...)
	if err = cmp.Or(err, floorErr); err != nil {
		r.ChecksError = err.Error()
	}
}

// inspectMember opens member once, for both the report and the checks. It returns nil unless member is an ELF file.
func inspectMember(member *wheel.Member, auditor *check.Auditor, checkHash bool) (*ELFReport, error) {
	// Opening a small member also hashes it.
	contents, err := openELF(member)
	if err == nil && checkHash {
		_, err = member.SHA256()
	}
	if err != nil {
		return nil, err
	}
	if err := auditor.CacheMember(member, contents); err != nil || contents == nil {
		return nil, err
	}
	return describeELF(member, contents)
}

// readHeaderValues returns the values of key in METADATA or WHEEL, never nil. The wheel reports
// an unreadable file among its problems.
func readHeaderValues(w *wheel.Wheel, file, key string) []string {
	parsed, err := w.Headers(file)
	if err != nil {
		return []string{}
	}
	return append([]string{}, parsed.Values(key)...)
}
