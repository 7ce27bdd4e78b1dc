package wheel

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/testutil/errortest"
	"rules_rewheel/tools/testutil/wheeltest"
)

func TestMembersStaySortedAcrossChanges(t *testing.T) {
	for seed := range uint64(30) {
		random, fixture := rand.New(rand.NewPCG(seed, 0)), demo()
		fixture.Files = map[string]string{"a/": "", "a/1.py": "upstream", "z/2.py": "upstream", "demo-1.0.data/data/3.py": "upstream"}
		w := mustOpen(t, saveWheel(t, fixture.Bytes()), Options{})
		version, expected := 1, map[string]bool{}
		for _, name := range w.Names() {
			expected[name] = true
		}
		for range 20 {
			directory := []string{"a", "z", fmt.Sprintf("demo-%d.0.data/data", version)}[random.IntN(3)]
			name := fmt.Sprintf("%s/%d.py", directory, random.IntN(4))
			switch action := random.IntN(6); {
			case action == 0:
				oldStem, newStem := fmt.Sprint("demo-", version, "."), fmt.Sprint("demo-", version+1, ".")
				errortest.Must(t, w.Rename(errortest.MustValue(wheelname.Parse(newStem+"0-py3-none-any.whl"))))
				for _, oldName := range slices.Collect(maps.Keys(expected)) {
					delete(expected, oldName)
					expected[strings.Replace(oldName, oldStem, newStem, 1)] = true
				}
				version++
			case action == 1:
				// A caller may iterate over Members while it changes the wheel.
				members := w.Members()
				snapshot := slices.Clone(members)
				errortest.Must(t, w.Put(name, nil))
				if expected[name] = true; len(w.Members()) != len(expected) || !slices.Equal(members, snapshot) {
					t.Fatalf("seed %d: Put changed an earlier result of Members, or the count is wrong", seed)
				}
			case expected[name]:
				errortest.Must(t, w.Remove(name))
				delete(expected, name)
			default:
				errortest.Must(t, w.Put(name, []byte(name)))
				expected[name] = true
			}
		}
		if expectedNames := slices.Sorted(maps.Keys(expected)); !slices.Equal(w.Names(), expectedNames) {
			t.Fatalf("seed %d: got %q, expected %q", seed, w.Names(), expectedNames)
		}
	}
}

func TestNameConflictTakesPrecedenceOverACorruptMember(t *testing.T) {
	for _, stored := range []bool{false, true} {
		for range 20 {
			w := mustOpen(t, saveWheel(t, buildWheelWithWrongHash()), Options{Stored: stored})
			errortest.Must(t, w.Put(coreName+"/inner.py", nil))
			_, err := w.Write(io.Discard)
			errortest.Expect(t, err, "is both a file and the directory")
		}
	}
}

// failingWriter fails on the write with the number failingCall, and only on that one.
type failingWriter struct{ callCount, failingCall int }

func (w *failingWriter) Write(p []byte) (int, error) {
	if w.callCount++; w.callCount == w.failingCall {
		return 0, errors.New("disk full")
	}
	return len(p), nil
}

func TestWriteStopsAtTheFirstFailedWrite(t *testing.T) {
	const bufferCount = 3
	fixture := wheeltest.Wheel{Filename: demo().Filename, Stored: true, Files: map[string]string{
		coreName: string(bytes.Repeat([]byte("#"), (bufferCount-1)*streamBufferSize)),
	}}
	path := saveWheel(t, fixture.Bytes())
	for failingCall := 1; failingCall <= bufferCount; failingCall++ {
		out := &failingWriter{failingCall: failingCall}
		_, err := mustOpen(t, path, Options{}).Write(out)
		if errortest.Expect(t, err, "disk full"); out.callCount != failingCall {
			t.Errorf("write %d failed, but there were %d writes", failingCall, out.callCount)
		}
	}
}
