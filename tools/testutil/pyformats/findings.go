package pyformats

import (
	"context"

	"rules_rewheel/tools/internal/check"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/wheel"
)

// ListMetadataFindings returns the names of the checks that fail for a wheel with this METADATA.
func ListMetadataFindings(ctx context.Context, metadata string) ([]string, error) {
	name, err := wheelname.Parse("demo-1.0-py3-none-any.whl")
	if err != nil {
		return nil, err
	}
	w := wheel.New(ctx, name)
	defer w.Close()
	if err := w.Put(w.DistInfo()+"/METADATA", []byte(metadata)); err != nil {
		return nil, err
	}
	findings, err := check.ListFindings(ctx, w)
	var names []string
	for _, finding := range findings {
		names = append(names, finding.Check)
	}
	return names, err
}
