package backend

import (
	"fmt"
	"slices"

	"rules_rewheel/tools/internal/check"
)

// checkStaticMetadata refuses edits that uv would miss when it resolves the source tree.
func (b Build) checkStaticMetadata() error {
	if conflict := b.describeStaticConflict(); conflict != "" && !slices.Contains(b.file.Tool.Rewheel.IgnoreChecks, check.BuildMetadata) {
		return check.Finding{Check: check.BuildMetadata, Message: conflict}
	}
	return nil
}

// describeStaticConflict returns "" if uv sees the recipe's edits. PEP 621 lets installers trust static
// [project] keys, and uv calls the backend only if one of the three keys below is dynamic.
func (b Build) describeStaticConflict() string {
	project, edited := b.file.Project, b.file.Tool.Rewheel.EditedFields()
	const format = "%s: [tool.rewheel] changes %s, but [project] is static, so uv reads pyproject.toml directly and ignores the change; %s"
	switch {
	case !project.IsStatic("dependencies") || !project.IsStatic("optional-dependencies") || !project.IsStatic("requires-python"):
	case slices.Contains(edited, "Requires-Dist"):
		return fmt.Sprintf(format, b.file.Name(), "the requirements", `set dynamic = ["dependencies"] in [project], and move its dependencies into requires`)
	case slices.Contains(edited, "Requires-Python"):
		return fmt.Sprintf(format, b.file.Name(), "Requires-Python", `set requires-python in [project] instead or, if it depends on a profile, dynamic = ["dependencies"]`)
	}
	return ""
}
