package recipe_test

import (
	"encoding/json/v2"
	"os"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/testutil/errortest"
)

// rules/private/profile.bzl is tested on the same vectors.
func TestProfileVectors(t *testing.T) {
	var vectors []struct {
		Variables            map[string]recipe.Variable
		Profile              map[string]string
		Version              string
		LocalVersion         string
		ExpectedVersion      string
		ExpectedLocalVersion string
	}
	text := errortest.MustValue(os.ReadFile("../../../testdata/profiles.json"))
	errortest.Must(t, json.Unmarshal(text, &vectors, json.MatchCaseInsensitiveNames(true), json.RejectUnknownMembers(true)))
	if len(vectors) == 0 {
		t.Fatal("profiles.json has no vectors")
	}
	for _, vector := range vectors {
		var r recipe.Recipe
		r.Variables, r.Values, r.Version, r.LocalVersion = vector.Variables, vector.Profile, vector.Version, vector.LocalVersion
		resolved, err := r.Resolve(nil)
		if err != nil || resolved.Version != vector.ExpectedVersion || resolved.LocalVersion != vector.ExpectedLocalVersion {
			t.Errorf("%+v: got version %q, local version %q, error %v", vector, resolved.Version, resolved.LocalVersion, err)
		}
	}
}

// rules/private/fix_label.bzl is tested on the same vectors.
func TestFixLabelVectors(t *testing.T) {
	var vectors []struct {
		Recipe       map[string]any
		Label, Error string
	}
	errortest.Must(t, json.Unmarshal(errortest.MustValue(os.ReadFile("../../../testdata/fix_labels.json")), &vectors, json.MatchCaseInsensitiveNames(true)))
	if len(vectors) == 0 {
		t.Fatal("fix_labels.json has no vectors")
	}
	for _, vector := range vectors {
		var r recipe.Recipe
		errortest.Must(t, recipe.DecodeTOML("", errortest.MustValue(toml.Marshal(vector.Recipe)), &r))
		resolved, err := r.Resolve(nil)
		if vector.Error != "" {
			if err == nil || !strings.Contains(err.Error(), vector.Error) {
				t.Errorf("%v: got error %v, expected %q", vector.Recipe, err, vector.Error)
			}
		} else if err != nil || resolved.LocalVersion != vector.Label {
			t.Errorf("%v: got label %q and error %v, expected %q", vector.Recipe, resolved.LocalVersion, err, vector.Label)
		}
	}
}

func TestMoreFixesGiveAHigherVersion(t *testing.T) {
	ids := []string{"CVE-2024-50000", "CVE-2025-9999", "CVE-2025-10000", "GHSA-2222-3333-cccc", "A-1", "A-01", "a-1"}
	versions := make([]pep440.Version, 1<<len(ids))
	for set := range versions {
		var r recipe.Recipe
		for index, id := range ids {
			if set&(1<<index) != 0 {
				r.Fixes = append(r.Fixes, id)
			}
		}
		versions[set] = errortest.MustValue(pep440.Parse(strings.TrimSuffix("1.0+"+errortest.MustValue(r.Resolve(nil)).LocalVersion, "+")))
		for other := range set {
			if order := pep440.Compare(versions[set], versions[other]); order == 0 || order < 0 && set&other == other {
				t.Errorf("%v gives %s, and the set %b gives %s", r.Fixes, versions[set], other, versions[other])
			}
		}
	}
}
