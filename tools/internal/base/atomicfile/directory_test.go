package atomicfile

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"rules_rewheel/tools/testutil/errortest"
)

func newFillFunc(name string) func(string) error {
	return func(dir string) error { return os.WriteFile(filepath.Join(dir, name), nil, 0o666) }
}

func expectEntries(t *testing.T, dir string, expected ...string) {
	t.Helper()
	entries, err := os.ReadDir(dir)
	var names []string
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	if err != nil || !slices.Equal(names, expected) {
		t.Errorf("%s contains %q, expected %q (%v)", dir, names, expected, err)
	}
}

func TestDirectoryIsAtomic(t *testing.T) {
	for name, prepare := range map[string]func(t *testing.T, out string) error{
		"absent": func(*testing.T, string) error { return nil },
		"empty":  func(_ *testing.T, out string) error { return os.Mkdir(out, 0o777) },
		"left by a killed run": func(_ *testing.T, out string) error {
			return os.MkdirAll(filepath.Join(out, temporaryPrefix+"x"+temporarySuffix, "partial"), 0o777)
		},
		"a link": func(t *testing.T, out string) error { return os.Symlink(t.TempDir(), out) },
		"the working directory": func(t *testing.T, out string) error {
			defer t.Chdir(out)
			return os.Mkdir(out, 0o777)
		},
	} {
		t.Run(name, func(t *testing.T) {
			out := filepath.Join(t.TempDir(), "out")
			if err := prepare(t, out); err != nil {
				t.Fatal(err)
			}
			err := WriteDirectory(t.Context(), out, "a", func(dir string) error { return errors.Join(newFillFunc("a")(dir), newFillFunc("no/b")(dir)) })
			errortest.Expect(t, err, filepath.Join(out, "no", "b"))
			if entries, _ := os.ReadDir(out); len(entries) > 0 {
				t.Errorf("a failure left %v", entries)
			}
			if err := WriteDirectory(t.Context(), out, "a", newFillFunc("a")); err != nil {
				t.Fatal(err)
			}
			expectEntries(t, out, "a")
			expectEntries(t, filepath.Dir(out), "out")
			if name == "the working directory" {
				expectEntries(t, ".", "a")
			}
		})
	}
}

func TestDirectoryKeepsAConcurrentRunsOutput(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	err := WriteDirectory(t.Context(), out, "a", func(dir string) error {
		return errors.Join(newFillFunc("slow")(dir), WriteDirectory(t.Context(), out, "a", newFillFunc("fast")))
	})
	errortest.Expect(t, err, "is not empty")
	expectEntries(t, out, "fast")
	expectEntries(t, filepath.Dir(out), "out")
}

func TestCanceledDirectoryPublishesNothing(t *testing.T) {
	parent := t.TempDir()
	ctx, cancel := context.WithCancel(t.Context())
	err := WriteDirectory(ctx, filepath.Join(parent, "out"), "a", func(dir string) error {
		tree := NewTree(ctx, dir)
		errortest.Expect(t, tree.Create("a", false, func(file ChunkedFile) (err error) {
			for cancel(); err == nil; {
				_, err = file.WriteAt([]byte("a"), 0)
			}
			return err
		}), "context canceled")
		errortest.Expect(t, tree.Write("b", false, nil), "context canceled")
		return nil
	})
	errortest.Expect(t, err, "context canceled")
	expectEntries(t, parent)
}
