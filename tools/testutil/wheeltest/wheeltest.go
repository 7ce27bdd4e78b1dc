// Package wheeltest builds and validates wheels for tests and examples. It uses the standard
// library's ZIP and CSV packages, so it is independent of rewheel's implementation.
package wheeltest

import (
	"archive/zip"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/csv"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/klauspost/compress/flate"

	"rules_rewheel/tools/testutil/errortest"
)

// Wheel describes a wheel. METADATA, WHEEL and RECORD are generated from Filename unless Files contains them.
type Wheel struct {
	Filename string
	// Files maps members to contents. A name that ends in a slash is a directory entry.
	Files map[string]string
	// Requires become Requires-Dist headers in the generated METADATA.
	Requires []string
	// Modes overrides a member's mode, which is 0644 otherwise.
	Modes map[string]fs.FileMode
	// Omit lists members to exclude from both the archive and RECORD.
	Omit []string
	// Stored disables compression.
	Stored bool
}

// Bytes returns the archive, with data descriptors as streaming writers emit them. It is deterministic.
func (w Wheel) Bytes() []byte {
	files := w.withDistInfo()
	var archive bytes.Buffer
	writer := zip.NewWriter(&archive)
	// The standard library's encoder changes with the Go release.
	var encoder *flate.Writer
	writer.RegisterCompressor(zip.Deflate, func(out io.Writer) (_ io.WriteCloser, err error) {
		if encoder == nil {
			encoder, err = flate.NewWriter(out, 6)
		}
		encoder.Reset(out)
		return encoder, err
	})
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate}
		if w.Stored {
			header.Method = zip.Store
		}
		mode, ok := w.Modes[name]
		if !ok && strings.HasSuffix(name, "/") {
			mode = fs.ModeDir | 0o755
		} else if !ok {
			mode = 0o644
		}
		header.SetMode(mode)
		errortest.MustValue(io.WriteString(errortest.MustValue(writer.CreateHeader(header)), files[name]))
	}
	errortest.MustValue(0, writer.Close())
	return archive.Bytes()
}

// Write writes the wheel to dir and returns its path.
func (w Wheel) Write(dir string) (string, error) {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return "", err
	}
	path := filepath.Join(dir, w.Filename)
	return path, os.WriteFile(path, w.Bytes(), 0o666)
}

func (w Wheel) withDistInfo() map[string]string {
	parts := strings.Split(strings.TrimSuffix(w.Filename, ".whl"), "-")
	tags := parts[len(parts)-3:]
	distInfo := cmp.Or(append(findTopLevelDirectories(slices.Collect(maps.Keys(w.Files)), ".dist-info"), parts[0]+"-"+parts[1]+".dist-info")...)

	var metadata strings.Builder
	fmt.Fprintf(&metadata, "Metadata-Version: 2.1\nName: %s\nVersion: %s\n", parts[0], parts[1])
	for _, requirement := range w.Requires {
		metadata.WriteString("Requires-Dist: " + requirement + "\n")
	}
	var wheelFile strings.Builder
	fmt.Fprintf(&wheelFile, "Wheel-Version: 1.0\nGenerator: wheeltest\nRoot-Is-Purelib: %t\n", tags[2] == "any")
	for python := range strings.SplitSeq(tags[0], ".") {
		for platform := range strings.SplitSeq(tags[2], ".") {
			fmt.Fprintf(&wheelFile, "Tag: %s-%s-%s\n", python, tags[1], platform)
		}
	}
	files := map[string]string{distInfo + "/METADATA": metadata.String(), distInfo + "/WHEEL": wheelFile.String()}
	maps.Copy(files, w.Files)
	isOmitted := func(name, _ string) bool { return slices.Contains(w.Omit, name) }
	maps.DeleteFunc(files, isOmitted)

	if record := distInfo + "/RECORD"; files[record] == "" && !isOmitted(record, "") {
		var text strings.Builder
		errortest.MustValue(0, csv.NewWriter(&text).WriteAll(buildRecordRows(files, record)))
		files[record] = text.String()
	}
	return files
}

func buildRecordRows(files map[string]string, record string) [][]string {
	rows := [][]string{{record, "", ""}}
	for name, contents := range files {
		if name != record && !strings.HasSuffix(name, "/") {
			rows = append(rows, []string{name, RecordHash(contents), strconv.Itoa(len(contents))})
		}
	}
	slices.SortFunc(rows, slices.Compare)
	return rows
}

// RecordHash returns the SHA-256 of contents in RECORD's format.
func RecordHash(contents string) string {
	sum := sha256.Sum256([]byte(contents))
	return "sha256=" + base64.RawURLEncoding.EncodeToString(sum[:])
}

func findTopLevelDirectories(names []string, suffix string) []string {
	var directories []string
	for _, name := range names {
		if top, _, nested := strings.Cut(name, "/"); nested && strings.HasSuffix(top, suffix) {
			directories = append(directories, top)
		}
	}
	slices.Sort(directories)
	return slices.Compact(directories)
}
