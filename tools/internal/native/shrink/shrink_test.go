package shrink

import (
	"bytes"
	"debug/elf"
	"encoding/binary"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/native/elffile"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/testutil/elftest"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/fatbintest"
)

var (
	containers = [][]string{{"sm_80", "sm_90", "compute_90"}, {"sm_80", "compute_80"}}
	bothEdits  = recipe.Shrink{CUDAArchs: []string{"90"}, StripMode: recipe.StripAll}
)

func openBytes(data []byte) (*elffile.File, error) {
	return elffile.Open(bytes.NewReader(data), int64(len(data)))
}

func applyPlan(data []byte, keys recipe.Shrink) (*Plan, []byte, error) {
	file, err := openBytes(data)
	if err != nil {
		return nil, nil, err
	}
	plan, err := ComputePlan(file, keys)
	if err != nil {
		return nil, nil, err
	}
	view := errortest.MustValue(plan.Overlay.Apply(bytes.NewReader(data), int64(len(data))))
	return plan, errortest.MustValue(io.ReadAll(io.NewSectionReader(view, 0, view.Size()))), nil
}

func TestWrappersPointToPrunedContainers(t *testing.T) {
	const payloadSize = 128 << 10
	expected := [][]byte{
		fatbintest.EncodeContainer(fatbintest.EncodeEntry("sm_90", payloadSize, 0)),
		fatbintest.EncodeContainer(fatbintest.EncodeEntry("compute_80", payloadSize, 1)),
	}
	for _, machine := range []elf.Machine{elf.EM_X86_64, elf.EM_AARCH64} {
		original := fatbintest.Library{Machine: machine, Containers: containers, PayloadSize: payloadSize}.Bytes()
		plan, edited, err := applyPlan(original, bothEdits)
		errortest.Must(t, err)
		if plan.NewSize != int64(len(edited)) || len(edited) > len(original)-4*payloadSize+1024 {
			t.Errorf("%v: %d bytes became %d, planned as %d", machine, len(original), len(edited), plan.NewSize)
		}
		file := errortest.MustValue(elf.NewFile(bytes.NewReader(edited)))
		relocations := make([]elf.Rela64, len(expected))
		errortest.Must(t, binary.Read(file.Section(".rela.dyn").Open(), binary.LittleEndian, relocations))
		for i, relocation := range relocations {
			offset := relocation.Addend - int64(file.Progs[0].Vaddr)
			actual := errortest.MustValue(io.ReadAll(io.NewSectionReader(file.Progs[0], offset, int64(len(expected[i])))))
			if !bytes.Equal(actual, expected[i]) {
				t.Errorf("%v: wrapper %d does not point to its pruned container", machine, i)
			}
		}
		if again, _, err := applyPlan(edited, bothEdits); err != nil || again.Overlay != nil {
			t.Errorf("%v: a second edit gave %+v, %v; expected no change", machine, again, err)
		}
	}
}

func TestMeasureAgreesWithPlan(t *testing.T) {
	const payloadSize, entrySize = 1024, 1024 + 64
	original := fatbintest.Library{Containers: containers, PayloadSize: payloadSize}.Bytes()
	sizes := errortest.MustValue(Measure(errortest.MustValue(openBytes(original))))
	expected := map[string]int64{"sm_80": 2 * entrySize, "sm_90": entrySize, "compute_80": entrySize, "compute_90": entrySize}
	if sizes.Debug != payloadSize || sizes.Symbols != 3*24+12 || !maps.Equal(sizes.GPUCode, expected) || sizes.CountRemovableGPUBytes(90) != 3*entrySize {
		t.Errorf("got %+v", sizes)
	}
	plan, _, err := applyPlan(original, bothEdits)
	if err != nil || !maps.Equal(plan.RemovedGPUCode, map[string]int64{"sm_80": 2 * entrySize, "compute_90": entrySize}) {
		t.Errorf("got %+v, %v", plan, err)
	}
}

func TestUnknownLayoutIsLeftWhole(t *testing.T) {
	original := fatbintest.Library{Containers: containers, PayloadSize: 64}.Bytes()
	file := errortest.MustValue(elf.NewFile(bytes.NewReader(original)))
	for expected, offset := range map[string]uint64{
		"no valid container header": file.Section(fatbinSection).Offset,
		"where no container starts": file.Section(".rela.dyn").Offset + 16,
	} {
		corrupt := slices.Clone(original)
		corrupt[offset]++
		plan, _, err := applyPlan(corrupt, recipe.Shrink{CUDAArchs: []string{"90"}})
		if err != nil || plan.Overlay != nil || !strings.Contains(strings.Join(plan.SkipReasons, ""), expected) {
			t.Errorf("got %+v, %v; expected only the reason %q", plan, err, expected)
		}
	}
}

func FuzzComputePlan(f *testing.F) {
	library := fatbintest.Library{Containers: containers, PayloadSize: 8}.Bytes()
	f.Add(library)
	f.Add(elftest.Library{Is32Bit: true, BigEndian: true}.Bytes())
	// With 4 KiB alignment, this one is large enough for its segment to be split.
	large := fatbintest.Library{Containers: containers, PayloadSize: 3000}.Bytes()
	f.Add(bytes.ReplaceAll(large, binary.LittleEndian.AppendUint64(nil, 64<<10), binary.LittleEndian.AppendUint64(nil, 4<<10)))
	f.Fuzz(func(t *testing.T, data []byte) {
		if file, err := openBytes(data); err == nil {
			_, _ = Measure(file) // must not panic
		}
		if plan, edited, err := applyPlan(data, bothEdits); err == nil {
			if _, err := openBytes(edited); err != nil || plan.NewSize != int64(len(edited)) {
				t.Fatalf("the result has %d bytes, planned as %d: %v", len(edited), plan.NewSize, err)
			}
		}
	})
}
