package wheelname_test

import (
	"encoding/json"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/wheelname"
)

// vector is a test case shared with the Starlark implementation.
type vector struct {
	Input, Output, Error string
	Edits                map[string]string
}

func readVectors(t testing.TB) []vector {
	data, err := os.ReadFile("../../../../testdata/wheel_names.json")
	if err != nil {
		t.Fatal(err)
	}
	var vectors []vector
	if err := json.Unmarshal(data, &vectors); err != nil || len(vectors) == 0 {
		t.Fatalf("%d vectors, %v", len(vectors), err)
	}
	return vectors
}

func TestSharedVectors(t *testing.T) {
	for _, v := range readVectors(t) {
		name, err := wheelname.Parse(v.Input)
		if err == nil {
			e := v.Edits
			name, err = name.Edit(wheelname.Changes{
				Rename: e["rename"], Version: e["version"], LocalVersion: e["local_version"],
				Build: e["build_tag"], Python: e["python_tag"], ABI: e["abi_tag"], Platform: e["platform_tag"],
			})
		}
		if v.Error != "" {
			if err == nil || !strings.Contains(err.Error(), v.Error) {
				t.Errorf("%+v: got %v, %v", v, name, err)
			}
		} else if err != nil || name.String() != v.Output {
			t.Errorf("%+v: got %v, %v", v, name, err)
		}
	}
}

func TestParseFields(t *testing.T) {
	name, err := wheelname.Parse("My.Demo-1.0-py3.py2-none-win32.linux_i686.whl")
	if err != nil {
		t.Fatal(err)
	}
	if name.Distribution != "My.Demo" || name.Stem() != "my_demo-1.0" {
		t.Errorf("distribution %q, stem %q", name.Distribution, name.Stem())
	}
	expected := []string{"py2-none-linux_i686", "py2-none-win32", "py3-none-linux_i686", "py3-none-win32"}
	if !slices.Equal(name.Tags(), expected) {
		t.Errorf("tags %q, expected %q", name.Tags(), expected)
	}
}

func TestIsLinuxOnly(t *testing.T) {
	for platforms, expected := range map[string]bool{
		"linux_x86_64": true, "manylinux1_i686.musllinux_1_2_i686": true,
		"any": false, "linux_i686.win32": false, "linuxish_x86_64": false,
	} {
		name, err := wheelname.Parse("demo-1-py3-none-" + platforms + ".whl")
		if err != nil || name.IsLinuxOnly() != expected {
			t.Errorf("%s: got %v, %v", platforms, name.IsLinuxOnly(), err)
		}
	}
}

func FuzzEditedNameRoundTrip(f *testing.F) {
	for _, v := range readVectors(f) {
		e := v.Edits
		f.Add(v.Input, e["rename"], e["version"], e["local_version"], e["build_tag"], e["python_tag"], e["abi_tag"], e["platform_tag"])
	}
	f.Fuzz(func(t *testing.T, input, rename, version, local, build, python, abi, platform string) {
		name, err := wheelname.Parse(input)
		if err != nil {
			return
		}
		changes := wheelname.Changes{Rename: rename, Version: version, LocalVersion: local, Build: build, Python: python, ABI: abi, Platform: platform}
		if name, err = name.Edit(changes); err != nil {
			return
		}
		reparsed, err := wheelname.Parse(name.String())
		reparsed.Distribution = name.Distribution
		if err != nil || !reflect.DeepEqual(reparsed, name) || strings.ContainsAny(name.String(), "/\\ \n%") {
			t.Fatalf("%#v round-trips as %#v, %v", name, reparsed, err)
		}
	})
}
