package oddwheels

import (
	"debug/elf"
	"fmt"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/ziptest"
)

const library, longPath = "demo/libx.so.2", "/opt/a/path/that/is/longer/than/before"

func elfCases() []Case {
	type spec = elftest.Library
	encodeELF := func(l spec) string { return string(l.Bytes()) }
	newLinuxInput := func(members files) Input { return newInput(newDemoWheel(linuxName, members)) }
	setRunpath, expectRunpath := Recipe{"set_runpath": longPath}, expectDynamic(files{library: "DT_RUNPATH=" + longPath})

	const script = "INPUT(libx.so.2)\n"
	static, debug := encodeELF(spec{Static: true}), encodeELF(spec{DebugOnly: true})
	skipped := newLinuxInput(files{library: encodeELF(spec{}), "demo/static": static, "demo/libx.debug": debug})
	bothPaths := newLinuxInput(files{library: encodeELF(spec{Rpath: "/old", Runpath: "/older"})})
	sharedSuffix := spec{Runpath: "/opt/libtail.so", ExtraEntries: [][2]uint64{{uint64(elf.DT_SONAME), uint64(len("\x00/opt/"))}}}
	underData := newLinuxInput(files{
		"demo-1.0.data/platlib/demo/liba.so": encodeELF(spec{Runpath: "$ORIGIN", Needed: []string{"libx.so.2"}}),
		library:                              encodeELF(spec{Soname: "libx.so.2"}),
	})
	const trailer = "data that no section covers"
	withTrailer := newLinuxInput(files{library: encodeELF(spec{}) + trailer})
	appendedZIP := ziptest.Archive{Members: []*ziptest.Member{ziptest.NewStoredMember("__main__.py", "")}}

	cases := []Case{
		{Name: "by_magic", Input: newLinuxInput(files{library: encodeELF(spec{}), "demo/tool": encodeELF(spec{Interpreter: "/lib64/ld-linux-x86-64.so.2"}), "demo/libx.so": script}),
			Recipe: setRunpath, Members: files{"demo/libx.so": script}, Check: expectDynamic(files{library: "DT_RUNPATH=" + longPath, "demo/tool": "DT_RUNPATH=" + longPath})},
		{Name: "skipped", Input: skipped, Recipe: Recipe{"set_runpath": longPath, "elf": []string{"demo/*"}},
			Members: files{"demo/static": static, "demo/libx.debug": debug}, Provenance: []string{"skipped", "demo/static", "demo/libx.debug"}, Check: expectRunpath},
		{Name: "static_by_name", Input: skipped, Recipe: Recipe{"set_runpath": longPath, "elf": []string{"demo/static"}}, ExpectedError: []string{"demo/static", "static"}},
		{Name: "debug_by_name", Input: skipped, Recipe: Recipe{"set_runpath": longPath, "elf": []string{"demo/libx.debug"}}, ExpectedError: []string{"demo/libx.debug", "debug"}},
		{Name: "no_sections", Input: newLinuxInput(files{library: encodeELF(spec{NoSections: true})}), Recipe: setRunpath, MemberSubstrings: files{library: longPath + "\x00"}},
		{Name: "shared_string_suffix", Input: newLinuxInput(files{library: encodeELF(sharedSuffix)}), Recipe: Recipe{"set_runpath": "/opt/short"},
			Check: expectDynamic(files{library: "DT_SONAME=libtail.so DT_RUNPATH=/opt/short"})},
		{Name: "only_runpath", Input: bothPaths, Recipe: setRunpath, Check: expectRunpath},
		{Name: "only_rpath", Input: bothPaths, Recipe: Recipe{"set_rpath": longPath}, Check: expectDynamic(files{library: "DT_RPATH=" + longPath})},
		{Name: "edited_again", Input: newLinuxInput(files{library: encodeELF(spec{})}), Recipe: Recipe{"set_runpath": "/first"}, SecondRecipe: setRunpath, Check: func(t *testing.T, path string) {
			expectRunpath(t, path)
			before, after := parseELF(t, encodeELF(spec{})), parseELF(t, readValidatedWheel(t, path).Files[library])
			if len(after.Progs) > len(before.Progs)+1 {
				t.Errorf("%d segments after two edits, expected at most %d + 1", len(after.Progs), len(before.Progs))
			}
		}},
		{Name: "under_data_unresolved", Input: underData, Recipe: setRunpath, ExpectedError: []string{"liba.so", "libx.so.2", "allow_unresolved"}},
		{Name: "under_data_resolved", Input: underData, Recipe: Recipe{"set_runpath": "$ORIGIN/../demo"},
			Check: expectDynamic(files{"demo-1.0.data/platlib/demo/liba.so": "DT_RUNPATH=$ORIGIN/../demo"})},
		{Name: "trailing_data", Input: withTrailer, Recipe: setRunpath, ExpectedError: []string{library, "trailing-data"}},
		{Name: "trailing_data_ignored", Input: withTrailer, Recipe: Recipe{"set_runpath": longPath, "ignore_checks": []string{"trailing-data"}}, Check: func(t *testing.T, path string) {
			expectRunpath(t, path)
			if offset := strings.Index(readValidatedWheel(t, path).Files[library], trailer); offset != len(encodeELF(spec{})) {
				t.Errorf("the trailing data moved to offset %d", offset)
			}
		}},
		{Name: "appended_zip", Input: newLinuxInput(files{library: encodeELF(spec{}) + string(appendedZIP.Bytes())}), Recipe: setRunpath, ExpectedError: []string{library, "ZIP"}},
	}
	for platform, layout := range map[string]spec{
		"linux_i686":           {Machine: elf.EM_386, Is32Bit: true},
		"linux_s390x":          {Machine: elf.EM_S390, BigEndian: true},
		"linux_aarch64":        {Machine: elf.EM_AARCH64, Align: 64 << 10},
		"manylinux1_x86_64":    {Align: 2 << 20},
		"musllinux_1_2_x86_64": {Interpreter: "/lib/ld-musl-x86_64.so.1", Needed: []string{"libc.musl-x86_64.so.1"}},
	} {
		cases = append(cases, Case{Name: platform, Input: newInput(newDemoWheel("demo-1.0-py3-none-"+platform+".whl", files{library: encodeELF(layout)})), Recipe: setRunpath, Check: expectRunpath})
	}
	for i := range cases {
		cases[i].Name = "elf_" + cases[i].Name
	}
	return cases
}

// expectDynamic checks members' SONAME and search paths, and that a loader could map their segments.
func expectDynamic(expectedByMember files) func(*testing.T, string) {
	return func(t *testing.T, path string) {
		w := readValidatedWheel(t, path)
		for name, expected := range expectedByMember {
			file := parseELF(t, w.Files[name])
			var found []string
			for _, tag := range []elf.DynTag{elf.DT_SONAME, elf.DT_RPATH, elf.DT_RUNPATH} {
				values, err := file.DynString(tag)
				if err != nil {
					t.Fatal(err)
				}
				for _, value := range values {
					found = append(found, fmt.Sprintf("%s=%s", tag, value))
				}
			}
			if got := strings.Join(found, " "); got != expected {
				t.Errorf("%s has %s, expected %s", name, got, expected)
			}
			var align uint64
			for _, segment := range file.Progs {
				if segment.Type != elf.PT_LOAD {
					continue
				}
				if align = max(align, segment.Align); (segment.Vaddr-segment.Off)%align != 0 {
					t.Errorf("%s has a segment that is not aligned to %d: %+v", name, align, segment.ProgHeader)
				}
			}
		}
	}
}

func parseELF(t *testing.T, contents string) *elf.File {
	t.Helper()
	file, err := elf.NewFile(strings.NewReader(contents))
	if err != nil {
		t.Fatal(err)
	}
	return file
}
