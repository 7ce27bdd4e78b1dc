package check

import (
	"fmt"
	"mime"
	"regexp"
	"slices"
	"strings"
	"sync"

	"rules_rewheel/tools/internal/python/headers"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/pep508"
)

var (
	invalidLicensePathPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\.\.|[*\\]|^/|^[A-Za-z]:/`) })
	importNamePattern         = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`^(?:[\pL_][\pL\pN_]*(?:\.[\pL_][\pL\pN_]*)*(?:\s*;\s*private)?)?$`)
	})
	// licenseExpressionPattern checks the syntax only: identifiers alternate with operators.
	licenseExpressionPattern = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`(?i)^[( ]*[\w.+-]+[) ]*(?:[) ](?:and|or|with)[( ]+[\w.+-]+[) ]*)*$`)
	})
)

// checkMetadata finds fields that the packaging library, and so twine and package indexes, would reject.
func checkMetadata(s *subject) ([]string, error) {
	before, after, err := s.readMetadata()
	if err != nil {
		return nil, err
	}
	isSkipped := map[string]bool{}
	if before != nil {
		for _, problem := range listMetadataProblems(before) {
			isSkipped[problem] = true
		}
	}
	var messages []string
	for _, problem := range listMetadataProblems(after) {
		if !isSkipped[problem] {
			messages, isSkipped[problem] = append(messages, fmt.Sprintf("member %s is invalid: %s", s.metadataPath, problem)), true
		}
	}
	return messages, nil
}

func listMetadataProblems(metadata *headers.File) []string {
	var problems []string
	version := strings.Join(metadata.Values("Metadata-Version"), ", ")
	isKnownVersion := slices.Contains(headers.MetadataVersions, version)
	if !isKnownVersion {
		problems = append(problems, fmt.Sprintf("Metadata-Version is %q, expected one of %s", version, strings.Join(headers.MetadataVersions, ", ")))
	}
	isSeen := map[string]bool{"": true}
	for _, key := range metadata.Keys() {
		lowercaseKey := strings.ToLower(key)
		if isSeen[lowercaseKey] {
			continue
		}
		isSeen[lowercaseKey] = true
		field, isCore := headers.LookupCoreField(key)
		if !isCore {
			problems = append(problems, key+" is not a core metadata field; use Project-URL, Keywords or `provenance_keys` for custom data")
			continue
		}
		if isKnownVersion && version < field.MinVersion {
			problems = append(problems, fmt.Sprintf("%s needs Metadata-Version %s", key, field.MinVersion))
		}
		values := metadata.Values(key)
		if len(values) > 1 && !field.Repeatable {
			problems = append(problems, key+" may occur only once")
		}
		isLabelUsed := map[string]bool{}
		for _, value := range values {
			if err := validateFieldValue(lowercaseKey, value); err != nil {
				problems = append(problems, fmt.Sprintf("%s: %v", key, err))
			}
			if label, _, _ := strings.Cut(value, ","); lowercaseKey == "project-url" {
				if label = strings.TrimSpace(label); isLabelUsed[label] {
					problems = append(problems, fmt.Sprintf("%s has the label %.100q twice", key, label))
				}
				isLabelUsed[label] = true
			}
		}
	}
	return problems
}

func validateFieldValue(lowercaseKey, value string) (err error) {
	expectValue := func(isValid bool, expected string) {
		if !isValid {
			err = fmt.Errorf("found %.100q, expected %s", value, expected)
		}
	}
	switch lowercaseKey {
	case "requires-dist":
		_, err = pep508.Parse(value)
	case "requires-python":
		_, err = pep440.ParseSpecifiers(value)
	case "provides-extra":
		err = pep508.CheckName(value)
	case "dynamic":
		_, isCore := headers.LookupCoreField(value)
		expectValue(isCore && !slices.Contains([]string{"name", "version", "metadata-version"}, strings.ToLower(value)), "a field other than Name, Version and Metadata-Version")
	case "description-content-type":
		mediaType, parameters, _ := mime.ParseMediaType(value)
		expectValue(slices.Contains([]string{"text/plain", "text/x-rst", "text/markdown"}, mediaType) &&
			slices.Contains([]string{"", "utf-8"}, strings.ToLower(parameters["charset"])) &&
			(mediaType != "text/markdown" || slices.Contains([]string{"", "GFM", "CommonMark"}, parameters["variant"])),
			"text/plain, text/x-rst or text/markdown (variant GFM or CommonMark), in UTF-8")
	case "license-file":
		expectValue(!invalidLicensePathPattern().MatchString(value), "a relative path with forward slashes, and no .. or *")
	case "license-expression":
		expectValue(licenseExpressionPattern().MatchString(value), "an SPDX expression, such as MIT OR Apache-2.0")
	case "import-name", "import-namespace":
		expectValue(importNamePattern().MatchString(value), "a dotted Python name")
	}
	return err
}
