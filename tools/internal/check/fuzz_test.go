package check_test

import (
	"debug/macho"
	"debug/pe"
	"errors"
	"testing"

	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/wheel"
)

// A malformed binary or an unknown tag is not an error.
func FuzzListFindings(f *testing.F) {
	f.Add("cp312-cp312-manylinux_2_17_x86_64", buildGlibcLibrary("GLIBC_2.28"))
	f.Add("cp39-abi3-macosx_11_0_arm64.ios_13_0_arm64_iphoneos", buildMachO(macho.CpuAmd64))
	f.Add("py3-none-win32.musllinux_1_2_i686", buildPE(pe.IMAGE_FILE_MACHINE_I386, 0, pe.OptionalHeader32{}))
	f.Fuzz(func(t *testing.T, tags, contents string) {
		name, err := wheelname.Parse("demo-1.0-" + tags + ".whl")
		if err != nil {
			return
		}
		w := wheel.New(t.Context(), name)
		defer w.Close()
		err = errors.Join(w.Put(metadataMember, []byte("Name: demo\n")), w.Put(coreExtension, []byte(contents)))
		if _, checkErr := check.ListFindings(t.Context(), w); err != nil || checkErr != nil {
			t.Error(err, checkErr)
		}
	})
}
