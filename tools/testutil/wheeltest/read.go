package wheeltest

import (
	"archive/zip"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// Read returns a wheel's members and modes without validating the wheel.
func Read(path string) (Wheel, error) {
	w := Wheel{Filename: filepath.Base(path), Files: map[string]string{}, Modes: map[string]fs.FileMode{}}
	archive, err := zip.OpenReader(path)
	if err != nil {
		return w, err
	}
	defer archive.Close()
	for _, file := range archive.File {
		member, err := file.Open()
		if err != nil {
			return w, err
		}
		contents, err := io.ReadAll(member)
		if err != nil {
			return w, fmt.Errorf("%s: %w", file.Name, err)
		}
		if _, duplicate := w.Files[file.Name]; duplicate {
			return w, fmt.Errorf("duplicate member %q", file.Name)
		}
		w.Files[file.Name], w.Modes[file.Name] = string(contents), file.Mode()
	}
	return w, nil
}

// ReadValidated reads a wheel that rewheel wrote. It fails unless the name and version are consistent,
// RECORD matches the members, and the modes are canonical.
func ReadValidated(path string) (Wheel, error) {
	w, err := Read(path)
	if err != nil {
		return w, err
	}
	parts, names := strings.Split(w.Filename, "-"), slices.Collect(maps.Keys(w.Files))
	stem := parts[0] + "-" + parts[1]
	if found := findTopLevelDirectories(names, ".dist-info"); !slices.Equal(found, []string{stem + ".dist-info"}) {
		return w, fmt.Errorf("%s has the directories %q, expected only %s.dist-info", w.Filename, found, stem)
	}
	if found := findTopLevelDirectories(names, ".data"); len(found) > 0 && !slices.Equal(found, []string{stem + ".data"}) {
		return w, fmt.Errorf("%s has the directories %q, expected only %s.data", w.Filename, found, stem)
	}
	metadata := strings.ToLower(strings.ReplaceAll(w.Files[stem+".dist-info/METADATA"], "\r", ""))
	if !strings.Contains(metadata+"\n", "\nversion: "+parts[1]+"\n") {
		return w, fmt.Errorf("%s: METADATA does not declare version %s", w.Filename, parts[1])
	}
	for name, mode := range w.Modes {
		if mode != 0o644 && mode != 0o755 && mode != fs.ModeDir|0o755 {
			return w, fmt.Errorf("member %q has the non-canonical mode %s", name, mode)
		}
	}
	record := stem + ".dist-info/RECORD"
	rows, err := csv.NewReader(strings.NewReader(w.Files[record])).ReadAll()
	if expected := buildRecordRows(w.Files, record); err == nil && !slices.EqualFunc(rows, expected, slices.Equal) {
		err = fmt.Errorf("RECORD has the rows %q, expected %q", rows, expected)
	}
	return w, err
}
