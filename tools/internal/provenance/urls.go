package provenance

import (
	"fmt"
	"maps"
	"regexp"
	"sync"

	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/provenance/manifest"
	"rules_rewheel/tools/internal/recipe"
)

// upstreamURLKey is a top-level key. It is under "recipe" too if the recipe gave the URL, which
// tells a later rewrite that the path is meant to be recorded.
const upstreamURLKey = "upstream_url"

func checkUpstreamURL(origin recipe.Origin) error {
	if origin.UpstreamURL != "" && redact.URL(origin.UpstreamURL) == "" {
		return fmt.Errorf("`upstream_url` is %q; expected a URL with a host, such as https://example.com/demo-1.0-py3-none-any.whl", redact.Text(origin.UpstreamURL))
	}
	return nil
}

var requirementURLPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`[A-Za-z][\w+.-]*://\S+`) })

// RedactManifest returns a copy of m in which a URL has a path only on a public host.
func RedactManifest(m manifest.Manifest) manifest.Manifest {
	if m.Recipe = redactRequirements(m.Recipe); m.Source != nil {
		m.Source = new(*m.Source)
		m.Source.Remote = redact.PublicURL(m.Source.Remote)
	}
	return m
}

// redactRequirements returns a copy of a manifest's recipe in which the URL of a requirement has a path only on a public host.
func redactRequirements(recipeKeys map[string]any) map[string]any {
	redactURL := func(address string) string {
		if public := redact.PublicURL(address); public != redact.URL(address) {
			return public
		}
		return address
	}
	redacted := maps.Clone(recipeKeys)
	for _, key := range requirementKeys {
		var requirements []any
		for _, requirement := range listStrings(recipeKeys[key]) {
			requirements = append(requirements, requirementURLPattern().ReplaceAllStringFunc(requirement, redactURL))
			redacted[key] = requirements
		}
	}
	return redacted
}

// redactLineage returns a copy of p without the URL paths that the first release recorded for any
// host. It edits the JSON, so that unknown keys are preserved.
func redactLineage(p *Provenance) (redacted *Provenance, err error) {
	if p == nil {
		return nil, nil
	}
	var keys map[string]any
	if err := convertViaJSON(p, &keys); err != nil {
		return nil, err
	}
	redactKey := func(object map[string]any, key string) {
		if address, isSet := object[key].(string); isSet {
			object[key] = redact.PublicURL(address)
		}
	}
	for step := keys; step != nil; step, _ = step["upstream_provenance"].(map[string]any) {
		recipeKeys, _ := step["recipe"].(map[string]any)
		maps.Copy(recipeKeys, redactRequirements(recipeKeys))
		if recipeKeys[upstreamURLKey] == nil {
			redactKey(step, upstreamURLKey)
		}
		source, _ := step["source"].(map[string]any)
		redactKey(source, "remote")
	}
	err = convertViaJSON(keys, &redacted)
	return redacted, err
}
