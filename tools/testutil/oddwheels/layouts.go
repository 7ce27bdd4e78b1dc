package oddwheels

import (
	"archive/zip"
	"io/fs"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/ziptest"
)

func layoutCases() []Case {
	const (
		oddName    = `demo/E=8,N=14336 "größe".json`
		vendored   = "demo/_vendor/demo-1.0.dist-info/"
		newInfo    = "demo-1.0+p1.dist-info/"
		oddHeaders = "Metadata-Version: 2.1\r\nname: demo\r\nLicense: one\r\n        Version: 2\r\n\tthree\r\nVersion: 1.0\r\n\r\nVersion: 1.0\r\nRequires-Dist: text\r\n"
		otherTags  = "Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: cp38-abi3-linux_x86_64\n"
		manylinux  = "demo-1.0-cp38-abi3-manylinux_2_28_x86_64.whl"
	)
	setLocalVersion, caseVariants := Recipe{"local_version": "p1"}, files{"demo/Core.py": "other", "demo/CORE.PY/inner": ""}
	retagged := newInput(newDemoWheel(manylinux, files{distInfo + "WHEEL": otherTags}))
	modes := map[string]uint32{"demo/readonly": 0o100444, "demo/unreadable": 0o100000, "demo/untyped": 0o700, "demo/others": 0o100601, "demo/setuid": 0o104755, core: 0}
	oddModes := newDemoInput(files{"demo/readonly": "", "demo/unreadable": "", "demo/untyped": "", "demo/others": "", "demo/setuid": ""}).editArchive(func(a *ziptest.Archive) {
		for name, mode := range modes {
			a.Member(name).Mode = mode
		}
	})
	noWheelFile := newDemoWheel(demoName, nil)
	noWheelFile.Omit = []string{distInfo + "WHEEL"}

	cases := []Case{
		{Name: "odd_names", Input: newDemoInput(files{oddName: "{}", " lead.txt": ""}), Members: files{oddName: "{}"},
			MemberSubstrings: files{record: `"demo/E=8,N=14336 ""größe"".json",sha256=`}, Check: expectUTF8Flags, Recipe: Recipe{"remove": []string{" lead.txt"}}},
		{Name: "unflagged_utf8", SameOutputAs: "odd_names", Input: newDemoInput(files{oddName: "{}"}).editArchive(func(a *ziptest.Archive) {
			a.Member(oddName).UpdateHeaders(func(h *ziptest.Header) { h.Flags = 0 })
		})},
		{Name: "code_page_437", SameOutputAs: "odd_names", Input: newDemoInput(files{oddName: "{}"}).editArchive(func(a *ziptest.Archive) {
			a.Member(oddName).UpdateHeaders(func(h *ziptest.Header) {
				h.Flags, h.Name = 0, strings.Replace(oddName, "öß", "\x94\xe1", 1)
				h.Extra = ziptest.EncodeUnicodePath(h.Name, oddName)
			})
		})},
		{Name: "vendored_dist_info", Input: newDemoInput(files{vendored + "RECORD": "not CSV\"", vendored + "RECORD.jws": "", vendored + "METADATA": "Version: 1.0\n"}), Recipe: setLocalVersion,
			Members: files{vendored + "RECORD": "not CSV\"", vendored + "RECORD.jws": "", vendored + "METADATA": "Version: 1.0\n"}},
		{Name: "name_spellings", Input: newInput(newDemoWheel("My.Demo-1.0-py3-none-any.whl", files{"my__DEMO-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: My-Demo\nVersion: 1.0\n"})),
			Recipe: setLocalVersion, Filename: "my_demo-1.0+p1-py3-none-any.whl", MemberSubstrings: files{"my_demo-1.0+p1.dist-info/METADATA": "Name: My-Demo\n"}},
		{Name: "url_escaped", Input: Input{"demo-1.0%2Bcu121-py3-none-any.whl", newDemoWheel("demo-1.0+cu121-py3-none-any.whl", nil).Bytes()}, Recipe: setLocalVersion, Filename: "demo-1.0+cu121.p1-py3-none-any.whl"},
		{Name: "data_directory", Input: newDemoInput(files{"Demo-1.0.data/scripts/run": "#!python\n", "demo/x.data/kept": ""}), Recipe: setLocalVersion,
			Members: files{"demo-1.0+p1.data/scripts/run": "#!python\n", "demo/x.data/kept": ""}},
		{Name: "odd_modes", Input: oddModes, Modes: map[string]fs.FileMode{
			"demo/readonly": 0o644, "demo/unreadable": 0o644, "demo/untyped": 0o755, "demo/others": 0o755, "demo/setuid": 0o755, core: 0o644}},
		{Name: "other_tags_kept", Input: retagged, Recipe: setLocalVersion, Members: files{newInfo + "WHEEL": otherTags}},
		{Name: "other_tags_retagged", Input: retagged, Recipe: Recipe{"python_tag": "cp39"}, Filename: strings.Replace(manylinux, "38", "39", 1),
			Members: files{distInfo + "WHEEL": strings.Replace(otherTags, "cp38-abi3-linux", "cp39-abi3-manylinux_2_28", 1)}},
		{Name: "odd_headers", Input: newDemoInput(files{distInfo + "METADATA": oddHeaders}), Recipe: Recipe{"local_version": "p1", "requires": []string{"six"}},
			Members: files{newInfo + "METADATA": strings.Replace(oddHeaders, "1.0\r\n\r\n", "1.0+p1\r\nRequires-Dist: six\r\n\r\n", 1)}},
		{Name: "first_wheel_version", Input: newDemoInput(files{distInfo + "WHEEL": "Wheel-Version: 0.1\n"}), Members: files{distInfo + "WHEEL": "Wheel-Version: 0.1\n"}},
		{Name: "directory_entries", Input: newDemoInput(files{"demo/": "", "demo/empty/": "", "demo/old/": "", "demo/old/a.py": "", distInfo: ""}), Recipe: Recipe{"local_version": "p1", "remove": []string{"demo/old/*"}},
			Members: files{"demo/": "", "demo/empty/": "", newInfo: ""}, Absent: []string{"demo/old/", distInfo}},

		{Name: "case_on_linux", Input: newInput(newDemoWheel(linuxName, caseVariants)), Members: caseVariants},
		{Name: "case_on_any_platform", Input: newDemoInput(caseVariants), ExpectedError: []string{"demo/Core.py", "case-insensitive"}},
		{Name: "case_by_retag", Input: newInput(newDemoWheel(linuxName, caseVariants)), Recipe: Recipe{"platform_tag": "any"}, ExpectedError: []string{"case-insensitive"}},
		{Name: "case_by_edit", Input: newInput(newDemoWheel(linuxName, caseVariants)), Files: files{"new.py": ""}, Recipe: Recipe{"add": files{"demo/cOre.py": "new.py"}}, ExpectedError: []string{"demo/cOre.py", "case-insensitive"}},

		{Name: "two_dist_infos", Input: newDemoInput(files{distInfo + "A": "", "other-2.dist-info/METADATA": ""}), ExpectedError: []string{"2 top-level .dist-info", "other-2.dist-info"}},
		{Name: "duplicate_member", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Add(ziptest.NewStoredMember(core, oldCore)) }), ExpectedError: []string{core, "twice", "repair_record"}},
		{Name: "duplicate_member_repaired", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Add(ziptest.NewStoredMember(core, oldCore)) }), Recipe: Recipe{"repair_record": true}, SameOutputAs: baseline, Provenance: []string{"occurs twice"}},
		{Name: "different_duplicate", Input: newBaselineInput().editArchive(func(a *ziptest.Archive) { a.Add(ziptest.NewStoredMember(core, "other")) }), Recipe: Recipe{"repair_record": true}, ExpectedError: []string{core, "twice, with different contents"}},
		{Name: "file_and_directory", Input: newDemoInput(files{core + "/inner": "", core + ".bak": ""}), ExpectedError: []string{core, "both a file and the directory"}},
		{Name: "file_and_directory_entry", Input: newDemoInput(files{core + "/": ""}), ExpectedError: []string{core, "both a file and the directory"}},
		{Name: "renamed_file", Input: Input{"other-1.0-py3-none-any.whl", newBaselineInput().Contents}, ExpectedError: []string{`"demo"`, `"other"`, "rename"}},
		{Name: "no_wheel_file", Input: newInput(noWheelFile), ExpectedError: []string{"WHEEL is missing"}},
		{Name: "later_wheel_version", Input: newDemoInput(files{distInfo + "WHEEL": "Wheel-Version: 2.0\n"}), ExpectedError: []string{"2.0", "expected 1.0"}},
	}
	for name, invalid := range map[string]struct{ member, problem string }{
		"absolute":       {"/etc/demo", "absolute"},
		"parent":         {"demo/../../out.py", `".."`},
		"doubled_slash":  {"demo//a.py", "path component"},
		"backslash":      {`demo\a.py`, "backslash"},
		"drive":          {"C:demo.py", "drive"},
		"newline":        {"demo/a\nb.py,,", "control character"},
		"nul":            {"demo/a.py\x00.txt", "control character"},
		"line_separator": {"demo/a\u2028b.py", "control character"},
	} {
		cases = append(cases, Case{Name: "path_" + name, Input: newDemoInput(files{invalid.member: ""}), Recipe: Recipe{"repair_record": true}, ExpectedError: []string{demoName, invalid.problem}})
	}
	return cases
}

func expectUTF8Flags(t *testing.T, path string) {
	for _, file := range openZIP(t, path).File {
		if flagged := file.Flags&ziptest.UTF8 != 0; flagged != strings.Contains(file.Name, "ö") {
			t.Errorf("the UTF-8 flag of %s is %t", file.Name, flagged)
		}
	}
}

func openZIP(t *testing.T, path string) *zip.ReadCloser {
	t.Helper()
	archive, err := zip.OpenReader(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = archive.Close() })
	return archive
}
