package headers

import "strings"

// MetadataVersions are the valid values of Metadata-Version. They compare correctly as strings.
var MetadataVersions = []string{"1.0", "1.1", "1.2", "2.1", "2.2", "2.3", "2.4", "2.5", "2.6"}

// CoreField describes a field of the core metadata specification.
type CoreField struct {
	// MinVersion is the Metadata-Version that introduced the field.
	MinVersion string
	Repeatable bool
}

var coreFields = map[string]CoreField{
	"metadata-version": {"1.0", false}, "name": {"1.0", false}, "version": {"1.0", false}, "summary": {"1.0", false},
	"description": {"1.0", false}, "keywords": {"1.0", false}, "home-page": {"1.0", false}, "author": {"1.0", false},
	"author-email": {"1.0", false}, "license": {"1.0", false}, "platform": {"1.0", true},

	"download-url": {"1.1", false}, "supported-platform": {"1.1", true}, "classifier": {"1.1", true},
	"requires": {"1.1", true}, "provides": {"1.1", true}, "obsoletes": {"1.1", true},

	"maintainer": {"1.2", false}, "maintainer-email": {"1.2", false}, "requires-python": {"1.2", false},
	"requires-dist": {"1.2", true}, "requires-external": {"1.2", true}, "project-url": {"1.2", true},
	"provides-dist": {"1.2", true}, "obsoletes-dist": {"1.2", true},

	"description-content-type": {"2.1", false}, "provides-extra": {"2.1", true},
	"dynamic":            {"2.2", true},
	"license-expression": {"2.4", false}, "license-file": {"2.4", true},
	"import-name": {"2.5", true}, "import-namespace": {"2.5", true},
}

// LookupCoreField matches key case-insensitively.
func LookupCoreField(key string) (field CoreField, found bool) {
	field, found = coreFields[strings.ToLower(key)]
	return field, found
}
