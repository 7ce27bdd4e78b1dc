package check

import "rules_rewheel/tools/internal/sdist"

// BuildMetadata names the check that the backend also reports, for a static [project] table.
const BuildMetadata = "build-metadata"

// checkBuildMetadata finds changes to an sdist's PKG-INFO that its build would undo.
func checkBuildMetadata(s *subject) ([]string, error) {
	if archive, isSdist := s.files.(*sdist.Archive); isSdist {
		return archive.FindUnbuiltChanges()
	}
	return nil, nil
}
