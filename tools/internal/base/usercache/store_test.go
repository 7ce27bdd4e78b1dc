package usercache

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/testutil/errortest"
)

func newStore(t *testing.T) *Store {
	return &Store{Directory: filepath.Join(t.TempDir(), "store"), MaxSize: 350}
}

func expectEntry(t *testing.T, store *Store, key digest.SHA256, expected string) {
	t.Helper()
	if actual := string(store.Load(key)); actual != expected {
		t.Errorf("key %d: loaded %q, expected %q", key[0], actual, expected)
	}
}

func TestDamagedEntryIsAMiss(t *testing.T) {
	store, key, otherKey := newStore(t), digest.SHA256{1}, digest.SHA256{2}
	store.Save(key, []byte("result"))
	path := errortest.MustValue(store.findPath(key))
	entry := errortest.MustValue(os.ReadFile(path))

	errortest.Must(t, os.WriteFile(errortest.MustValue(store.findPath(otherKey)), entry, 0o600))
	expectEntry(t, store, otherKey, "")
	for index := range entry {
		flipped := []byte(string(entry))
		flipped[index] ^= 1
		for _, damaged := range [][]byte{entry[:index], flipped} {
			errortest.Must(t, os.WriteFile(path, damaged, 0o600))
			expectEntry(t, store, key, "")
		}
	}
	store.Save(key, []byte("result"))
	expectEntry(t, store, key, "result")
}

func TestEntryOfAnotherExecutableIsAMiss(t *testing.T) {
	store, key := newStore(t), digest.SHA256{1}
	store.Save(key, []byte("result"))
	original := identifyExecutable
	defer func() { identifyExecutable = original }()
	identifyExecutable = func() (string, error) { return "other", nil }
	expectEntry(t, store, key, "")
}

func TestSaveEvictsLeastRecentlyUsed(t *testing.T) {
	store, data := newStore(t), strings.Repeat("x", 100)
	for index := range byte(3) {
		store.Save(digest.SHA256{index}, []byte(data))
		errortest.Must(t, os.Chtimes(errortest.MustValue(store.findPath(digest.SHA256{index})), time.Time{}, time.Unix(int64(index+1), 0)))
	}
	expectEntry(t, store, digest.SHA256{0}, data)
	store.Save(digest.SHA256{3}, []byte(data))
	store.Save(digest.SHA256{4}, make([]byte, store.MaxSize))
	for index, expected := range []string{data, "", data, data, ""} {
		expectEntry(t, store, digest.SHA256{byte(index)}, expected)
	}
}

func TestFailedSaveLeavesNoFile(t *testing.T) {
	store, key := newStore(t), digest.SHA256{1}
	errortest.Must(t, os.MkdirAll(filepath.Join(errortest.MustValue(store.findPath(key)), "child"), 0o700))
	store.Save(key, []byte("result"))
	expectEntry(t, store, key, "")
	if entries := errortest.MustValue(os.ReadDir(store.Directory)); len(entries) != 1 {
		t.Errorf("the directory holds %v, expected one entry", entries)
	}
}
