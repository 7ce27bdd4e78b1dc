package bazel

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"

	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/wheel"
)

// RequirementCheck validates a wheel's requirements against its Bazel dependencies.
type RequirementCheck struct {
	// Upstream is an optional wheel or METADATA file. Requirements that it also has are not checked.
	Upstream string
	// Provided maps each distribution among the dependencies to its version.
	Provided map[string]string
	// Ignored are distributions that are provided outside the dependencies.
	Ignored []string
	// Environment holds the marker variables that are known.
	Environment map[string]string
}

func (r RequirementCheck) check(ctx context.Context, metadata *headers.File) error {
	var upstream []string
	if r.Upstream != "" {
		upstreamMetadata, err := readMetadata(ctx, r.Upstream)
		if err != nil {
			return err
		}
		upstream = upstreamMetadata.Values("Requires-Dist")
	}
	environment := map[string]string{"extra": ""}
	maps.Copy(environment, r.Environment)

	unchanged, required := map[string]bool{}, map[string]bool{}
	for _, line := range upstream {
		unchanged[line] = true
		if old, _ := pep508.Parse(line); old.Marker.MayMatch(environment) { // Name is set even on a parse error
			required[pep508.NormalizeName(old.Name)] = true
		}
	}
	versions, ignored := map[string]string{}, map[string]bool{}
	for name, version := range r.Provided {
		versions[pep508.NormalizeName(name)] = version
	}
	for _, name := range append(metadata.Values("Name"), r.Ignored...) {
		ignored[pep508.NormalizeName(name)] = true
	}

	var problems []error
	for _, line := range metadata.Values("Requires-Dist") {
		requirement, err := pep508.Parse(line)
		name := pep508.NormalizeName(requirement.Name)
		if unchanged[line] || ignored[name] || !requirement.Marker.MayMatch(environment) {
			continue
		}
		found, provided := versions[name]
		if version, versionErr := pep440.Parse(found); err == nil && versionErr == nil && !requirement.Specifiers.Contains(version) {
			err = fmt.Errorf("the wheel requires %q, but its dependencies have %s %s; change the lock file or the recipe", line, name, found)
		} else if err == nil && !provided && !required[name] {
			err = fmt.Errorf("the wheel requires %q, but no dependency provides it; add it to deps or, if it is provided another way, %q to ignore_requires", line, name)
		}
		problems = append(problems, err)
	}
	return errors.Join(problems...)
}

func readMetadata(ctx context.Context, path string) (*headers.File, error) {
	if !strings.HasSuffix(path, ".whl") {
		text, err := userfile.Read(path, limits.Metadata)
		if err != nil {
			return nil, err
		}
		return headers.Parse(text)
	}
	w, err := wheel.Open(ctx, path, wheel.Options{Lenient: true})
	if err != nil {
		return nil, err
	}
	defer w.Close()
	return w.Headers("METADATA")
}
