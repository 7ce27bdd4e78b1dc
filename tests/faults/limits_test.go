//go:build integration && linux

package faults_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"strconv"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/wheeltest"
	"rules_rewheel/tools/testutil/ziptest"
)

const mib, gib = 1 << 20, 1 << 30

// newFillerMember returns a member that inflates to sizeMiB MiB.
func newFillerMember(name string, sizeMiB int) *ziptest.Member {
	return ziptest.NewRepeatedMember(name, strings.Repeat("\r", mib), sizeMiB)
}

func setDeclaredSize(size uint64, member *ziptest.Member) *ziptest.Member {
	return member.UpdateHeaders(func(h *ziptest.Header) { h.Size = size })
}

// newWheelWith returns a wheel that contains members, without RECORD rows for them.
func newWheelWith(members ...*ziptest.Member) *ziptest.Archive {
	w := wheeltest.Wheel{Filename: wheelName}
	for _, member := range members {
		w.Omit = append(w.Omit, member.Central.Name)
	}
	archive := ziptest.Parse(w.Bytes())
	archive.Add(members...)
	return archive
}

func TestLimitsHoldWithin512MiB(t *testing.T) {
	var parts []*ziptest.Member
	for i := range 5 {
		parts = append(parts, setDeclaredSize(30*gib, newFillerMember(strconv.Itoa(i), 1)))
	}
	tooManyMembers := newWheelWith()
	tooManyMembers.MemberCountDelta = 1_000_000
	hugeDirectory := newWheelWith().Bytes()
	binary.LittleEndian.PutUint32(hugeDirectory[bytes.LastIndex(hugeDirectory, []byte("PK\x05\x06"))+12:], 257*mib)
	validWheel, manyLines := newWheelWith().Bytes(), strings.Repeat("\n", 2_000_001)
	patch := map[string]string{"fix.patch": "--- a/a\n+++ b/a\n@@ -1 +1 @@\n-a\n+b\n"}

	for name, test := range map[string]struct {
		wheel []byte
		files map[string]string
		// sparse maps the names of sparse files to their sizes.
		sparse   map[string]int64
		flag     string
		expected string
	}{
		"archive":                 {sparse: map[string]int64{wheelName: 64*gib + 1}, expected: "limit of 64 GiB"},
		"member":                  {wheel: newWheelWith(setDeclaredSize(32*gib+1, newFillerMember("a", 1))).Bytes(), expected: "limit of 32 GiB"},
		"expanded size":           {wheel: newWheelWith(parts...).Bytes(), expected: "limit of 128 GiB"},
		"members":                 {wheel: tooManyMembers.Bytes(), expected: "limit of 1000000"},
		"central directory":       {wheel: hugeDirectory, expected: "limit of 256 MiB"},
		"name":                    {wheel: newWheelWith(ziptest.NewStoredMember(strings.Repeat("a/", 3000), "")).Bytes(), expected: "limit of 4096"},
		"RECORD":                  {wheel: newWheelWith(newFillerMember("demo-1.0.dist-info/RECORD", 250)).Bytes(), expected: "limit of 4.001 MiB"},
		"METADATA":                {wheel: newWheelWith(newFillerMember("demo-1.0.dist-info/METADATA", 1024)).Bytes(), expected: "limit of 16 MiB"},
		"patched member":          {wheel: newWheelWith(newFillerMember("a", 300)).Bytes(), files: patch, flag: "--patch=fix.patch", expected: "limit of 128 MiB"},
		"lines of a member":       {wheel: newWheelWith(ziptest.NewStoredMember("a", manyLines)).Bytes(), files: patch, flag: "--patch=fix.patch", expected: "limit of 2000000"},
		"lines of a patch":        {wheel: validWheel, files: map[string]string{"fix.patch": manyLines}, flag: "--patch=fix.patch", expected: "limit of 2000000"},
		"version file":            {wheel: newWheelWith(newFillerMember("a", 300)).Bytes(), flag: "--version-file=a", expected: "over the limit"},
		"added file":              {wheel: validWheel, sparse: map[string]int64{"big": 32*gib + 1}, flag: "--add=a=big", expected: "limit of 32 GiB"},
		"patch":                   {wheel: validWheel, sparse: map[string]int64{"big": gib}, flag: "--patch=big", expected: "limit of 64 MiB"},
		"unbounded patch":         {wheel: validWheel, flag: "--patch=/dev/zero", expected: "limit of 64 MiB"},
		"recipe":                  {wheel: validWheel, sparse: map[string]int64{"big": gib}, flag: "--recipe=big", expected: "limit of 4 MiB"},
		"recipe nesting":          {wheel: validWheel, files: map[string]string{"r.toml": "remove = " + strings.Repeat("[", 4*mib-10)}, flag: "--recipe=r.toml", expected: "r.toml"},
		"provenance":              {wheel: validWheel, sparse: map[string]int64{"big": gib}, flag: "--upstream-provenance=big", expected: "limit of 64 MiB"},
		"marker nesting":          {wheel: validWheel, flag: "--require=a; " + strings.Repeat("(", 10_000), expected: "64"},
		"understated size":        {wheel: newWheelWith(setDeclaredSize(mib, newFillerMember("a", 8192))).Bytes(), expected: "member a is corrupt"},
		"small understated, last": {wheel: newWheelWith(newFillerMember("a", 8192), setDeclaredSize(100, newFillerMember("z", 1024))).Bytes(), expected: "member z is corrupt"},
		"large understated, last": {wheel: newWheelWith(newFillerMember("a", 8192), newFillerMember("b", 8192), setDeclaredSize(200*mib, newFillerMember("z", 8192))).Bytes(), expected: "member z is corrupt"},
	} {
		t.Run(name, func(t *testing.T) {
			spec := &commandSpec{rewheel: harness.BuildRewheel(t), input: wheelName, contents: test.wheel, args: []string{"apply", wheelName, "--repair-record", "--output-dir=area/out"}}
			if test.flag != "" {
				spec.args = append(spec.args, test.flag)
			}
			f := spec.newFixture(t)
			harness.WriteFiles(t, f.dir, test.files)
			for file, size := range test.sparse {
				f.mustSucceed(os.WriteFile(f.path(file), nil, 0o666), os.Truncate(f.path(file), size))
			}
			f.startWithUlimit("-d 524288").expect(1, test.expected)
			f.expectOneOf(nil)
		})
	}
}
