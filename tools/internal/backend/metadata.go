package backend

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/wheel"
)

const metadataFile = "METADATA"

// PrepareMetadata writes the edited .dist-info directory into outputDir, and returns its name. innerPath is
// the inner backend's .dist-info directory, or its wheel if it has no prepare_metadata hook.
func (b Build) PrepareMetadata(ctx context.Context, innerPath, outputDir string) (string, error) {
	files, err := b.readDistInfo(ctx, innerPath)
	if err != nil {
		return "", err
	}
	metadata, name, err := edit.ParseMetadata(files[metadataFile])
	if err != nil {
		return "", fmt.Errorf("the inner backend's METADATA: %w", err)
	}
	if name, err = edit.ApplyStandaloneMetadata(metadata, name, b.recipeForVersion(name.Version)); err != nil {
		return "", err
	}
	// The contents of these files are known only after the wheel is built.
	delete(files, "RECORD")
	if b.recipe.Retags() {
		delete(files, "WHEEL")
	}
	files[metadataFile] = metadata.Bytes()
	distInfo := name.Stem() + ".dist-info"
	for file, contents := range files {
		if err := atomicfile.WriteFile(ctx, filepath.Join(outputDir, distInfo, filepath.FromSlash(file)), contents, atomicfile.Options{Force: true}); err != nil {
			return "", err
		}
	}
	return distInfo, nil
}

func (b Build) readDistInfo(ctx context.Context, innerPath string) (map[string][]byte, error) {
	var w *wheel.Wheel
	var err error
	switch {
	case b.isPyOnly():
		w, err = b.newPyOnlyProject().generateWheel(ctx)
	case strings.HasSuffix(innerPath, ".whl"):
		w, err = wheel.Open(ctx, innerPath, wheel.Options{RepairRecord: b.recipe.RepairRecord})
	default:
		return readDirectory(innerPath)
	}
	if err != nil {
		return nil, err
	}
	defer w.Close()
	files := map[string][]byte{}
	for _, member := range w.Members() {
		if file, inside := strings.CutPrefix(member.Name(), w.DistInfo()+"/"); inside {
			if files[file], err = member.Bytes(); err != nil {
				return nil, err
			}
		}
	}
	return files, nil
}

func readDirectory(dir string) (map[string][]byte, error) {
	files := map[string][]byte{}
	return files, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name], err = userfile.Read(filepath.Join(dir, name), limits.InMemory)
		}
		return err
	})
}

func readMetadata(path string) (*headers.File, wheelname.Name, error) {
	text, err := userfile.Read(path, limits.Metadata)
	if err != nil {
		return nil, wheelname.Name{}, err
	}
	metadata, name, err := edit.ParseMetadata(text)
	if err != nil {
		return nil, name, fmt.Errorf("%s: %w", path, err)
	}
	return metadata, name, nil
}

// readPreparedMetadata accepts the .dist-info directory or its parent, which some frontends pass instead.
func readPreparedMetadata(dir string) (*headers.File, wheelname.Name, error) {
	if !strings.HasSuffix(filepath.Clean(dir), ".dist-info") {
		matches, _ := fs.Glob(os.DirFS(dir), "*.dist-info") // the pattern is valid
		if len(matches) != 1 {
			return nil, wheelname.Name{}, fmt.Errorf("expected one prepared .dist-info directory in %s, found %d", dir, len(matches))
		}
		dir = filepath.Join(dir, matches[0])
	}
	return readMetadata(filepath.Join(dir, metadataFile))
}

func newStaleMetadataError(preparedDir string, reason error) error {
	return fmt.Errorf("the metadata in %s was prepared for another profile or another state of the project: %w; prepare it again, with the settings of this build", preparedDir, reason)
}

// checkPreparedProfile checks the values that are known before the build: the profile's pins and a static version's local label.
func (b Build) checkPreparedProfile(preparedDir string) error {
	if preparedDir == "" {
		return nil
	}
	metadata, name, err := readPreparedMetadata(preparedDir)
	if err != nil {
		return err
	}
	if version, err := b.resolveVersion(); err == nil && version.Local() != name.Version.Local() {
		return newStaleMetadataError(preparedDir, fmt.Errorf("it has the version %s, but this build has %s", name.Version, version))
	}
	pins := b.recipe.Metadata
	pins.DropRequires, pins.Repins, pins.Requires, pins.Headers = nil, nil, nil, nil
	if edit.ApplyMetadataFile(metadata, pins) != nil && len(pins.Pinned()) > 0 {
		return newStaleMetadataError(preparedDir, errors.New("it does not have this build's pins, such as "+pins.Pinned()[0].String()))
	}
	return nil
}

// checkPreparedHeaders fails if the built wheel's headers differ from the prepared metadata.
func checkPreparedHeaders(preparedDir string, builtMetadata []byte) error {
	if preparedDir == "" {
		return nil
	}
	prepared, _, err := readPreparedMetadata(preparedDir)
	if err != nil {
		return err
	}
	built, err := headers.Parse(builtMetadata)
	if err != nil {
		return err
	}
	for _, key := range slices.Concat(prepared.Keys(), built.Keys()) {
		if expected, actual := prepared.Values(key), built.Values(key); !slices.Equal(slices.Sorted(slices.Values(expected)), slices.Sorted(slices.Values(actual))) {
			return newStaleMetadataError(preparedDir, fmt.Errorf("its %s is %q, but the wheel's is %q", key, expected, actual))
		}
	}
	return nil
}
