package atomicfile

import (
	"context"
	"maps"
	"os"
	"path/filepath"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

type contents = map[string]string

func createDirectoryWith(t *testing.T, files contents) string {
	dir := t.TempDir()
	for name, text := range files {
		if err := os.WriteFile(filepath.Join(dir, name), []byte(text), 0o666); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func expectContents(t *testing.T, dir string, expected contents) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	actual := contents{}
	for _, entry := range entries {
		text, _ := os.ReadFile(filepath.Join(dir, entry.Name())) // a failure shows as a difference
		actual[entry.Name()] = string(text)
	}
	if err != nil || !maps.Equal(actual, expected) {
		t.Errorf("the directory contains %q, expected %q (%v)", actual, expected, err)
	}
}

func beginPair(t *testing.T, dir, text string, options Options) *Batch {
	b := Begin(t.Context(), dir, options)
	for _, name := range []string{"main", "note"} {
		if err := b.Add(name, []byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return b
}

func commitAndDiscard(b *Batch) error {
	defer b.Discard()
	_, err := b.Commit()
	return err
}

func TestBatchReplacesOnlyWithForce(t *testing.T) {
	published := contents{"main": "new", "note": "new"}
	for name, test := range map[string]struct {
		before        contents
		force         bool
		expectedError string
	}{
		"empty":                   {},
		"different main":          {before: contents{"main": "old"}, expectedError: "main already exists"},
		"identical main":          {before: contents{"main": "new"}},
		"identical pair":          {before: published},
		"different sidecar":       {before: contents{"note": "old"}, expectedError: "note already exists"},
		"sidecar of a killed run": {before: contents{"note": "new"}},
		"forced":                  {before: contents{"main": "old", "note": "old"}, force: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := createDirectoryWith(t, test.before)
			errortest.Expect(t, commitAndDiscard(beginPair(t, dir, "new", Options{Force: test.force})), test.expectedError)
			if test.expectedError == "" {
				expectContents(t, dir, published)
			} else {
				expectContents(t, dir, test.before)
			}
		})
	}
}

func TestBatchNeverReplacesAnInput(t *testing.T) {
	dir := createDirectoryWith(t, contents{"main": "old"})
	link := filepath.Join(t.TempDir(), "link")
	if err := os.Symlink(filepath.Join(dir, "main"), link); err != nil {
		t.Fatal(err)
	}
	errortest.Expect(t, commitAndDiscard(beginPair(t, dir, "new", Options{Force: true, Inputs: []string{link}})), "never replaced")
	expectContents(t, dir, contents{"main": "old"})
}

func TestBatchRemovesOnlyStaleTemporaryFiles(t *testing.T) {
	dir := createDirectoryWith(t, contents{temporaryPrefix + "stale" + temporarySuffix: "partial", "other.tmp": "kept"})
	slow := beginPair(t, dir, "slow", Options{Force: true})
	errortest.Expect(t, commitAndDiscard(beginPair(t, dir, "fast", Options{})), "")
	errortest.Expect(t, commitAndDiscard(slow), "")
	expectContents(t, dir, contents{"main": "slow", "note": "slow", "other.tmp": "kept"})
}

func TestCanceledBatchPublishesNothing(t *testing.T) {
	dir := createDirectoryWith(t, contents{"main": "old"})
	ctx, cancel := context.WithCancel(t.Context())
	b := Begin(ctx, dir, Options{Force: true})
	file := errortest.MustValue(b.Create("main"))
	cancel()
	_, err := file.Write([]byte("new"))
	errortest.Expect(t, err, "context canceled")
	errortest.Expect(t, b.Add("note", nil), "context canceled")
	errortest.Expect(t, commitAndDiscard(b), "context canceled")
	expectContents(t, dir, contents{"main": "old"})
}
