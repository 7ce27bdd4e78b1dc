package rewrite

import (
	"fmt"
	"os"

	"rules_rewheel/tools/internal/provenance"
	"rules_rewheel/tools/internal/provenance/manifest"
)

// LoadAdjacentParent reads the provenance file beside Input, unless Parent is set. It becomes the parent if it describes the input.
func (j *Job) LoadAdjacentParent() (err error) {
	path := j.Input + provenance.Suffix
	if _, err := os.Stat(path); err != nil || j.Parent != nil {
		return nil
	}
	if j.adjacentParent, err = provenance.Load(path); err != nil {
		return fmt.Errorf("reading the input's lineage: %w; restore or remove that file", err)
	}
	return nil
}

// findParent returns the provenance of input, or nil.
func (j Job) findParent(input manifest.Archive) *provenance.Provenance {
	if j.adjacentParent != nil && j.adjacentParent.OutputWheel.SHA256 == input.SHA256 {
		return j.adjacentParent
	}
	return j.Parent
}
