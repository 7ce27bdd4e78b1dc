package fatbin

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/fatbintest"
	"rules_rewheel/tools/testutil/rapidtest"
)

func TestMain(m *testing.M) { rapidtest.Main(m, 2000) }

func parseBytes(data []byte) ([]Container, error) {
	return Parse(io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))))
}

// encodeContainer gives later entries smaller payloads.
func encodeContainer(names string) []byte {
	var entries [][]byte
	for i, name := range strings.Fields(names) {
		entries = append(entries, fatbintest.EncodeEntry(name, 80-8*i, 0))
	}
	return fatbintest.EncodeContainer(entries...)
}

func TestListRemovableEntries(t *testing.T) {
	for _, c := range []struct {
		names    string
		gpus     []int
		expected string
	}{
		{"sm_80 sm_90 sm_90a sm_100 compute_90", []int{90}, "sm_90 sm_90a"},
		{"sm_80 compute_80", []int{90}, "compute_80"},
		{"sm_80 compute_80", []int{80, 90}, "sm_80 compute_80"},
		{"sm_80 sm_86 sm_89 compute_80", []int{86}, "sm_86"},
		{"sm_80 sm_86 compute_89", []int{89}, "sm_86 compute_89"},
		{"sm_80 sm_86 sm_87", []int{89}, "sm_86 sm_87"},
		{"sm_80 sm_90 compute_80", []int{87}, "sm_80 compute_80"},
		{"sm_90 compute_90a", []int{90}, "sm_90 compute_90a"},
		{"sm_90a compute_90a compute_80", []int{90}, "sm_90a"},
		{"sm_100a sm_100f sm_103 sm_120", []int{103}, "sm_100f sm_103"},
		{"sm_90 sm_101 sm_120 compute_90", []int{110}, "sm_101 sm_120 compute_90"},
		{"sm_100a sm_120a", []int{90}, "sm_120a"},
		{"sm_80 lto_80 sm_90", []int{90}, "kind8_80 sm_90"},
		{"", []int{90}, ""},
	} {
		var kept []string
		container := errortest.MustValue(parseBytes(encodeContainer(c.names)))[0]
		removed := container.ListRemovableEntries(c.gpus)
		for _, entry := range slices.DeleteFunc(container.Entries, func(e Entry) bool { return slices.Contains(removed, e) }) {
			kept = append(kept, entry.String())
		}
		if actual := strings.Join(kept, " "); actual != c.expected {
			t.Errorf("%q for %v: kept %q, expected %q", c.names, c.gpus, actual, c.expected)
		}
	}
}

// chooseEntries models the driver independently of RunsOn. It returns the bytes of the entries that rank highest on gpu.
func chooseEntries(section []byte, c Container, gpu int) (chosen []string) {
	bestRank := 0
	for _, e := range c.Entries {
		needsSameMajor := e.Kind == Cubin || e.IsFamilySpecific
		if e.Kind > Cubin || e.Arch > gpu || e.IsArchSpecific && e.Arch < gpu || needsSameMajor && e.Arch < gpu-gpu%10 {
			continue
		}
		rank := int(e.Kind)*1000 + e.Arch
		if rank > bestRank {
			bestRank, chosen = rank, nil
		}
		if rank == bestRank {
			chosen = append(chosen, string(section[e.Offset:][:e.Size]))
		}
	}
	return chosen
}

// checkPrune prunes section, and compares each container with the one at its new offset.
func checkPrune(t rapid.TB, section []byte, before []Container, gpus []int, align int64, isMovable func(Container) bool) {
	r, isChanged := Prune(before, gpus, align, isMovable)
	if !isChanged {
		return
	}
	view, err := (&rope.Overlay{Spans: r.Spans}).Apply(bytes.NewReader(section), int64(len(section)))
	errortest.Must(t, err)
	pruned := errortest.MustValue(io.ReadAll(io.NewSectionReader(view, 0, view.Size())))
	after, err := parseBytes(pruned)
	if err != nil || len(pruned) != len(section) || len(after) != len(before) {
		t.Fatalf("%d bytes and %d containers became %d and %d: %v", len(section), len(before), len(pruned), len(after), err)
	}
	for i, old := range before {
		current := after[i]
		expectedOffset, isMoved := r.NewOffsets[old.Offset]
		end := current.Offset + current.Size
		if !isMoved {
			expectedOffset, end = old.Offset, old.Offset+old.Size
		}
		if isMoved && !isMovable(old) || current.Offset != expectedOffset || current.Offset < r.Start || end > r.End {
			t.Fatalf("container %+v became %+v, with %+v", old, current, r)
		}
		if old.Offset%align == 0 && current.Offset%align != 0 || len(old.Entries) > 0 && len(current.Entries) == 0 {
			t.Fatalf("container %+v became %+v, which is misaligned or empty", old, current)
		}
		if old.UnknownLayout != "" && !bytes.Equal(section[old.Offset:][:old.Size], pruned[old.Offset:][:old.Size]) {
			t.Fatalf("container %+v changed", old)
		}
		for _, gpu := range gpus {
			if !slices.Equal(chooseEntries(section, old, gpu), chooseEntries(pruned, current, gpu)) {
				t.Fatalf("GPU %d loads other code from %+v than from %+v", gpu, current, old)
			}
		}
	}
}

func TestPruneKeepsWhatEachGPULoads(t *testing.T) {
	arch := rapid.SampledFrom([]int{75, 80, 86, 87, 89, 90, 100, 103, 110, 120, 121})
	entry := rapid.Custom(func(t *rapid.T) []byte {
		name := fmt.Sprintf("%s_%d%s", rapid.SampledFrom([]string{"sm", "sm", "compute", "lto"}).Draw(t, "kind"),
			arch.Draw(t, "arch"), rapid.SampledFrom([]string{"", "", "a", "f"}).Draw(t, "suffix"))
		return fatbintest.EncodeEntry(name, rapid.IntRange(0, 64).Draw(t, "size"), rapid.Uint64().Draw(t, "seed"))
	})
	rapid.Check(t, func(t *rapid.T) {
		var section []byte
		isPinned := map[int64]bool{}
		for range rapid.IntRange(1, 6).Draw(t, "containers") {
			isPinned[int64(len(section))] = rapid.IntRange(0, 3).Draw(t, "pinned") == 3
			container := fatbintest.EncodeContainer(rapid.SliceOfN(entry, 0, 8).Draw(t, "entries")...)
			container[4] = rapid.SampledFrom([]byte{1, 1, 1, 1, 2}).Draw(t, "version")
			section = slices.Concat(section, container, make([]byte, 8*rapid.IntRange(0, 2).Draw(t, "padding")))
		}
		gpus, align := rapid.SliceOfN(arch, 1, 3).Draw(t, "gpus"), rapid.SampledFrom([]int64{8, 32}).Draw(t, "align")
		checkPrune(t, section, errortest.MustValue(parseBytes(section)), gpus, align, func(c Container) bool { return !isPinned[c.Offset] })
	})
}

func TestParseReportsUnknownLayouts(t *testing.T) {
	valid := encodeContainer("sm_80 sm_90")
	corrupt := func(offset int, value byte) []byte {
		data := slices.Clone(valid)
		data[offset] = value
		return data
	}
	for name, section := range map[string][]byte{
		"magic": corrupt(0, 1), "size": corrupt(15, 0xff), "truncated": valid[:len(valid)-8], "trailing data": append(slices.Clone(valid), 1),
	} {
		if _, err := parseBytes(section); !errors.As(err, new(*LayoutError)) {
			t.Errorf("%s: got %v, expected a LayoutError", name, err)
		}
	}
	for name, section := range map[string][]byte{
		"version": corrupt(4, 2), "entry header size": corrupt(16+4, 8), "payload size": corrupt(16+15, 0xff), "arch": corrupt(16+0x1c, 0),
	} {
		if containers, err := parseBytes(section); err != nil || containers[0].UnknownLayout == "" || len(containers[0].Entries) > 0 {
			t.Errorf("%s: got %+v, %v; expected an unknown layout", name, containers, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add(slices.Concat(encodeContainer("sm_80 sm_90a compute_90"), make([]byte, 8), encodeContainer("sm_100f lto_90 sm_75")), uint8(90), uint8(2))
	f.Fuzz(func(t *testing.T, section []byte, gpu, pinnedBits uint8) {
		if containers, err := parseBytes(section); err == nil {
			checkPrune(t, section, containers, []int{int(gpu)}, 8, func(c Container) bool { return pinnedBits>>(c.Offset/8%8)&1 == 0 })
		}
	})
}
