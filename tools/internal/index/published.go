package index

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/wheelname"
)

// readProjects returns the published wheels, by canonical file name. The projects' JSON pages are the only state: every other page is derived from them.
func readProjects(dir string) (map[string]entry, error) {
	children, err := os.ReadDir(filepath.Join(dir, "simple"))
	if err != nil {
		return nil, err
	}
	published := map[string]entry{}
	for _, child := range children {
		if child.Type().IsRegular() {
			continue
		}
		directory := filepath.Join(dir, "simple", child.Name())
		err := readEntries(filepath.Join(directory, jsonPageName), child.Name(), published)
		if errors.Is(err, fs.ErrNotExist) && !atomicfile.Exists(filepath.Join(directory, htmlPageName)) {
			continue // a killed run published no page
		} else if err != nil {
			return nil, fmt.Errorf("cannot read the published wheels of %s: %w; restore its %s, or index all wheels into a new directory", directory, err, jsonPageName)
		}
	}
	return published, nil
}

// readEntries adds the wheels on a project's JSON page to published.
func readEntries(path, projectName string, published map[string]entry) error {
	text, err := userfile.ReadText(path, limits.Document)
	if err != nil {
		return err
	}
	var page struct{ Files []jsonFile }
	if err := json.Unmarshal(text, &page); err != nil {
		return err
	} else if len(page.Files) == 0 {
		return errors.New("the page lists no files")
	}
	for _, file := range page.Files {
		e := entry{filename: file.Filename, sha256: file.Hashes["sha256"], metadataSHA256: file.CoreMetadata["sha256"],
			size: file.Size, requiresPython: file.RequiresPython, uploadTime: cmp.Or(file.UploadTime, defaultUploadTime)}
		if e.name, err = wheelname.Parse(file.Filename); err != nil {
			return err
		}
		if len(file.Hashes) == 0 || len(file.CoreMetadata) == 0 || file.URL != e.relativeURL() || e.projectName() != projectName {
			return fmt.Errorf("the entry for %s was not written by rewheel", file.Filename)
		}
		published[e.name.String()] = e
	}
	return nil
}
