package oddwheels

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/sdisttest"
	"rules_rewheel/tools/testutil/ziptest"
)

func zipCases() []Case {
	editAllMembers := func(change func(*ziptest.Member)) Input {
		return newBaselineInput().editArchive(func(a *ziptest.Archive) {
			for _, member := range a.Members {
				change(member)
			}
		})
	}
	editCoreMember := func(change func(*ziptest.Member)) Input {
		return newBaselineInput().editArchive(func(a *ziptest.Archive) { change(a.Member(core)) })
	}
	editCoreHeaders := func(change func(*ziptest.Header)) Input {
		return editCoreMember(func(m *ziptest.Member) { m.UpdateHeaders(change) })
	}

	var cases []Case
	for name, in := range map[string]Input{
		"no_descriptors":       newBaselineInput().editArchive(func(*ziptest.Archive) {}),
		"unsigned_descriptors": editAllMembers(func(m *ziptest.Member) { m.UseDescriptor(false, false) }),
		"zip64_descriptors":    editAllMembers(func(m *ziptest.Member) { m.UseDescriptor(true, true) }),
		"extra_fields": editCoreHeaders(func(h *ziptest.Header) {
			h.Extra = slices.Concat(ziptest.EncodeExtraField(0x5455, "\x01time"), ziptest.EncodeExtraField(0xcafe))
		}),
		"member_comments": editAllMembers(func(m *ziptest.Member) { m.Comment = "a note" }),
		"archive_comment": newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Comment = "a note" }),
		"zip64_members":   editAllMembers(func(m *ziptest.Member) { m.Local.Zip64, m.Central.Zip64 = true, true }),
		"zip64_end":       newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Zip64 = true }),
		"reversed_order":  newBaselineInput().editArchive(func(a *ziptest.Archive) { slices.Reverse(a.Members) }),
	} {
		cases = append(cases, Case{Name: name, Input: in, SameOutputAs: baseline})
	}

	for _, c := range []Case{
		{Name: "local_name", Input: editCoreMember(func(m *ziptest.Member) { m.Local.Name = "demo/else.py" }), ExpectedError: []string{core, "disagree", "demo/else.py"}},
		{Name: "local_size", Input: editCoreMember(func(m *ziptest.Member) { m.Local.Size++ }), ExpectedError: []string{core, "disagree"}},
		{Name: "second_name", Input: editCoreHeaders(func(h *ziptest.Header) { h.Extra = ziptest.EncodeUnicodePath(core, "demo/else.py") }), ExpectedError: []string{core, "second name"}},
		{Name: "overlap", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Member(core).OffsetDelta = -5 }), ExpectedError: []string{"overlaps"}},
		{Name: "symlink", Input: editCoreMember(func(m *ziptest.Member) { m.Mode = 0o120777 }), ExpectedError: []string{core, "symlink"}},
		{Name: "device", Input: editCoreMember(func(m *ziptest.Member) { m.Mode = 0o020666 }), ExpectedError: []string{core, "device"}},
		{Name: "encrypted", Input: editCoreHeaders(func(h *ziptest.Header) { h.Flags |= ziptest.Encrypted }), ExpectedError: []string{core, "encrypted"}},
		{Name: "bzip2", Input: editCoreHeaders(func(h *ziptest.Header) { h.Method = 12 }), ExpectedError: []string{core, "compression method 12"}},
		{Name: "multiple_disks", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Disk = 1 }), ExpectedError: []string{"several disks"}},
		{Name: "prefix", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Prefix = "#!/bin/sh\n" }), ExpectedError: []string{"10 bytes before"}},
		{Name: "wrong_crc", Input: editCoreHeaders(func(h *ziptest.Header) { h.CRC32++ }), ExpectedError: []string{core, "corrupt", "CRC"}},
		{Name: "size_understated", Input: editCoreHeaders(func(h *ziptest.Header) { h.Size = 5 }), ExpectedError: []string{core, "corrupt", "5 bytes"}},
		{Name: "size_overstated", Input: editCoreHeaders(func(h *ziptest.Header) { h.Size = 500 }), ExpectedError: []string{core, "corrupt", "500"}},
	} {
		// repair_record must not suppress any of these errors.
		c.Recipe, c.ExpectedError = Recipe{"repair_record": true}, append(c.ExpectedError, demoName)
		cases = append(cases, c)
	}
	return cases
}

func nonWheelCases() (cases []Case) {
	zippedSdist := ziptest.Archive{Members: []*ziptest.Member{ziptest.NewStoredMember("demo-1.0/PKG-INFO", "")}}
	for name, file := range map[string]struct{ contents, expectedError string }{
		"html":         {"\ufeff\n<!DOCTYPE html><title>403 Forbidden</title>", "HTML"},
		"lfs_pointer":  {"version https://git-lfs.github.com/spec/v1\noid sha256:" + strings.Repeat("0", 64) + "\nsize 1\n", "git lfs pull"},
		"sdist":        {string(sdisttest.Pack(sdisttest.NewMembers("demo-1.0", nil))), "sdist"},
		"zipped_sdist": {string(zippedSdist.Bytes()), "sdist"},
		"truncated":    {string(newBaselineInput().Contents[:300]), "truncated"},
		"empty":        {"", "empty"},
	} {
		cases = append(cases, Case{Name: "file_" + name, Input: Input{demoName, []byte(file.contents)}, ExpectedError: []string{demoName, "not a wheel", file.expectedError}})
	}
	return cases
}

// LargeCases returns the cases that take seconds to run.
func LargeCases() []Case {
	largeWheel := newDemoWheel(demoName, nil)
	for i := range 66_000 {
		largeWheel.Files[fmt.Sprintf("demo/%d", i)] = ""
	}
	largeWheel.Stored = true

	// 4097 MiB of zeros, with the SHA-256 and CRC-32 computed by sha256sum and gzip.
	const name, size, hash, crc = "demo/zeros", 4097 << 20, "sha256=gpgW4zn_WX7DraTDD8hA0_IphEQWnSQpUqVLzz_Nd0c", 0xc6a48b28
	zeros := ziptest.NewRepeatedMember(name, strings.Repeat("\x00", 1<<20), size>>20).UpdateHeaders(func(h *ziptest.Header) { h.CRC32 = crc })
	rows := fmt.Sprintf("%s%s,%s,%d\n", generateRecord(newDemoWheel(demoName, nil)), name, hash, int64(size))

	return []Case{
		{Name: "over_65535_members", Input: newInput(largeWheel), Recipe: Recipe{"local_version": "p1"}, Members: files{"demo/65999": ""}},
		{Name: "member_over_4_gib", Input: newDemoInput(files{record: rows}).editArchive(func(a *ziptest.Archive) { a.Add(zeros) }), Recipe: Recipe{"local_version": "p1"},
			TooLargeToRead: true, Check: func(t *testing.T, path string) {
				archive := openZIP(t, path)
				if info, err := fs.Stat(archive, name); err != nil || info.Size() != size {
					t.Errorf("member %s: %v, %v", name, info, err)
				}
				text, err := fs.ReadFile(archive, "demo-1.0+p1.dist-info/RECORD")
				if err != nil {
					t.Fatal(err)
				}
				expectText(t, "RECORD", string(text), fmt.Sprintf("%s,%s,%d\n", name, hash, int64(size)))
			}},
	}
}
