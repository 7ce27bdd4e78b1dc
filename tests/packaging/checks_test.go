//go:build integration

package packaging

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/testutil/pyformats"
)

func TestMetadataCheckAgreesWithPackaging(t *testing.T) {
	const fields = "Summary: a|Author: a|X-Team: a|Classifier: a|Maintainer: a|Download-URL: a|Supported-Platform: a|Requires-Python: >=3|Requires-Python: 3|" +
		"Requires-Dist: a>1|Requires-Dist: a 1|Provides-Extra: A_b|Provides-Extra: a b|Project-URL: a, https://example.test|Dynamic: Summary|Dynamic: Version|" +
		"Description-Content-Type: text/markdown; variant=GFM|Description-Content-Type: text/html|Description-Content-Type: text/plain; charset=latin-1|" +
		"License-File: a/b|License-File: ../a|License-Expression: MIT OR (ISC AND Zlib)|License-Expression: MIT License|Import-Name: a.b; private|Import-Name: a-b"
	g := generator{rand.New(rand.NewPCG(643, 639))}
	var cases [][]any
	for range *caseCount / 5 {
		text := "Metadata-Version: " + g.pick("1.0|1.1|1.2|2.0|2.1|2.2|2.4|2.5|2.5|2.5") + "\nName: demo\nVersion: 1.0\n" + g.pick(fields) + "\n" + g.pick(fields) + "\n"
		findings, err := pyformats.ListMetadataFindings(t.Context(), text)
		if err != nil {
			t.Fatal(err)
		}
		cases = append(cases, []any{"metadata", []string{text}, !slices.Contains(findings, "metadata")})
	}
	compareWithPython(t, cases)
}

// A version that satisfies a requirement disproves a conflict. TestAgainstPython checks ContainsVersion.
func TestSatisfiableRequirementsDoNotConflict(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(440, 1))}
	satisfiedCount := 0
	for range *caseCount {
		version, specifiers := g.plainVersion(), []string{}
		for range 8 {
			if specifier := g.specifiers(); pyformats.ContainsVersion(specifier, version) == true {
				specifiers = append(specifiers, specifier)
			}
		}
		satisfiedCount += len(specifiers)
		requirement := "lib" + strings.Join(specifiers, ",")
		findings, err := pyformats.ListMetadataFindings(t.Context(), "Metadata-Version: 2.1\nName: demo\nVersion: 1.0\nRequires-Dist: "+requirement+"\n")
		if err != nil || len(findings) > 0 {
			t.Errorf("%s satisfies %s, but got %v, %v", version, requirement, findings, err)
		}
	}
	if satisfiedCount < *caseCount {
		t.Errorf("only %d specifiers in %d cases", satisfiedCount, *caseCount)
	}
}
