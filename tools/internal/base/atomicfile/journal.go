package atomicfile

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// A journal lists the entries that a commit is moving into a directory, so that a later run can roll
// them back if the last entry is missing.
type journal struct{ file *os.File }

// A move renames the path from to name in the journal's directory.
type move struct{ from, name string }

type journalEntry struct {
	Name        string
	Fingerprint string `json:"Stamp"`
}

func startJournal(dir string, moves []move) (journal, error) {
	entries := make([]journalEntry, len(moves))
	for i, m := range moves {
		fingerprint, err := computeFingerprint(m.from)
		if err != nil {
			return journal{}, wrapDirectoryError(dir, err)
		}
		entries[i] = journalEntry{m.name, fingerprint}
	}
	path := newTemporaryPath(dir, journalSuffix)
	if len(moves) > 0 {
		path = newCommitPath(filepath.Join(dir, moves[len(moves)-1].name), journalSuffix)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return journal{}, wrapDirectoryError(dir, err)
	}
	markInUse(file)
	j := journal{file}
	if err := json.NewEncoder(file).Encode(entries); err != nil {
		j.remove()
		return journal{}, wrapDirectoryError(dir, err)
	}
	return j, nil
}

func (j journal) remove() {
	_ = j.file.Close()           // its contents are no longer needed
	_ = os.Remove(j.file.Name()) // the next run tries again
}

func (j journal) rollBack() error {
	_ = j.file.Close() // Windows cannot remove an open file
	return rollBackJournal(j.file.Name())
}

// rollBackJournal removes the unmodified entries of an incomplete commit, and then the journal itself.
func rollBackJournal(journalPath string) error {
	text, err := os.ReadFile(journalPath)
	if err != nil {
		return err
	}
	dir := filepath.Dir(journalPath)
	var entries []journalEntry
	// An incomplete journal means that no entry was moved.
	if json.Unmarshal(text, &entries) == nil && len(entries) > 0 && !Exists(filepath.Join(dir, entries[len(entries)-1].Name)) {
		for _, entry := range entries {
			if err := entry.removeIfUnmodified(dir); err != nil {
				return err
			}
		}
	}
	return os.Remove(journalPath)
}

func (e journalEntry) removeIfUnmodified(dir string) error {
	path := filepath.Join(dir, e.Name)
	if filepath.Dir(path) != dir {
		return nil // a valid journal names only direct children of dir
	}
	if fingerprint, err := computeFingerprint(path); err != nil || fingerprint != e.Fingerprint {
		return nil
	}
	// Rename first: a partially removed entry would otherwise look modified by the user.
	temporary := newTemporaryPath(dir, temporarySuffix)
	if err := os.Rename(path, temporary); err != nil {
		return err
	}
	return os.RemoveAll(temporary)
}

// computeFingerprint hashes the metadata under path. Renaming path preserves the result; modifying its contents does not.
func computeFingerprint(path string) (string, error) {
	sum := sha256.New()
	err := filepath.Walk(path, func(child string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		sum.Write(fmt.Appendf(nil, "%q %s\n", strings.TrimPrefix(child, path), info.Mode()))
		if !info.IsDir() {
			sum.Write(fmt.Appendln(nil, info.Size(), info.ModTime().UnixNano()))
		}
		return nil
	})
	return fmt.Sprintf("%x", sum.Sum(nil)), err
}
