// Package bazel implements the actions and run targets of the Bazel rules. Bazel verifies and
// replaces outputs itself, so nothing here is synced or locked.
package bazel

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/project"
	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/rewrite"
	"rules_rewheel/tools/internal/wheel"
)

// ScanWheel reads all of a wheel and saves the scan result.
func ScanWheel(ctx context.Context, path, outputPath string) error {
	scan, err := wheel.Scan(ctx, path)
	if err != nil {
		return err
	}
	encoded, err := scan.Bytes()
	if err != nil {
		return err
	}
	return os.WriteFile(outputPath, encoded, 0o666)
}

// CheckProject writes an empty file at outputPath, unless the project's rewheel.lock is stale.
func CheckProject(ctx context.Context, path, outputPath string) error {
	outputPath, err := filepath.Abs(outputPath)
	if err != nil {
		return err
	}
	// Messages then have the paths that the user knows, not those of the generated repository.
	if err := os.Chdir(filepath.Dir(path)); err != nil {
		return err
	}
	p, err := project.Open(filepath.Base(path))
	if err == nil {
		err = p.CheckBuild(ctx)
	}
	if err != nil {
		return err
	}
	return os.WriteFile(outputPath, nil, 0o666)
}

// RewritePaths are the files of Rewrite. Scan is an input; it and Metadata are empty for an sdist.
type RewritePaths struct{ Scan, Archive, Manifest, Metadata string }

// Rewrite runs the pipeline into files that a rule declared.
func Rewrite(ctx context.Context, job rewrite.Job, paths RewritePaths) (result rewrite.Result, err error) {
	if paths.Scan != "" {
		encoded, err := os.ReadFile(paths.Scan)
		if err != nil {
			return result, err
		}
		if job.Scan, err = wheel.ParseScanResult(encoded); err != nil {
			return result, err
		}
	}
	// Bazel leaves a failed action's outputs in bazel-bin, so the archive gets its name only once it is complete.
	output, err := os.Create(paths.Archive + ".partial")
	if err != nil {
		return result, err
	}
	defer os.Remove(output.Name()) //nolint:errcheck // a success has renamed it
	result, err = job.Run(ctx, declaredOutput{filepath.Base(paths.Archive), output})
	if err := errors.Join(err, output.Close()); err != nil {
		return result, err
	}
	text, err := json.Marshal(result.Manifest)
	if err == nil {
		err = os.WriteFile(paths.Manifest, text, 0o666)
	}
	if err == nil && paths.Metadata != "" {
		err = os.WriteFile(paths.Metadata, result.Metadata, 0o666)
	}
	if err != nil {
		return result, err
	}
	return result, os.Rename(output.Name(), paths.Archive)
}

// declaredOutput is a file whose name Starlark had to derive during analysis.
type declaredOutput struct {
	filename string
	file     *os.File
}

func (d declaredOutput) CheckName(filename string) error {
	if d.filename != filename {
		return fmt.Errorf("the rule declared the output %s, but the input's metadata and the recipe give %s; give the input its real name", d.filename, filename)
	}
	return nil
}

func (d declaredOutput) Create(filename string) (io.Writer, error) {
	return atomicfile.ChunkedFile{File: d.file}, d.CheckName(filename)
}

// WriteDocuments writes each document whose name is in outputPaths, without reading the archive.
func WriteDocuments(job rewrite.Job, manifestPath string, outputPaths map[string]string) error {
	text, err := os.ReadFile(manifestPath)
	if err != nil {
		return err
	}
	var m manifest.Manifest
	if err := json.Unmarshal(text, &m); err != nil {
		return fmt.Errorf("%s: %w", manifestPath, err)
	}
	described, err := job.Describe(m)
	if err != nil {
		return err
	}
	for _, document := range provenance.Documents(true) {
		path, isDeclared := outputPaths[document.Name]
		if !isDeclared {
			continue
		}
		text, err := document.Encode(described)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o666); err != nil {
			return err
		}
	}
	return nil
}
