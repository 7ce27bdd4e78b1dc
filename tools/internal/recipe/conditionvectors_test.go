package recipe_test

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/testutil/errortest"
)

// rules/private/conditions.bzl is tested on the same vectors.
func TestConditionVectors(t *testing.T) {
	var vectors []struct {
		Filenames []string
		Sections  []struct {
			Conditions jsontext.Value
			Matches    string // for each file name, "x" if the conditions hold, or else "."
			Error      string
		}
	}
	text := errortest.MustValue(os.ReadFile("../../../testdata/conditions.json"))
	errortest.Must(t, json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)))
	if len(vectors) == 0 {
		t.Fatal("conditions.json has no vectors")
	}
	for _, vector := range vectors {
		for _, section := range vector.Sections {
			r := errortest.MustValue(recipe.DecodeJSON([][]byte{[]byte(`{"when": [` + string(section.Conditions) + `]}`)}, nil))
			for index, filename := range vector.Filenames {
				_, matched, err := r.SelectSections(errortest.MustValue(wheelname.Parse(filename)))
				if section.Error != "" {
					if err == nil || !strings.Contains(err.Error(), section.Error) {
						t.Errorf("%s: got the error %v, expected %q", section.Conditions, err, section.Error)
					}
				} else if expected := section.Matches[index] == 'x'; err != nil || matched[0] != expected {
					t.Errorf("%s on %s: got %v, %v; expected %v", section.Conditions, filename, matched, err, expected)
				}
			}
		}
	}
}
