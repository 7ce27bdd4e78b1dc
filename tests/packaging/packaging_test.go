//go:build integration

// Package packaging tests our parsers differentially against Python's packaging, email and csv, on generated input.
package packaging

import (
	"encoding/json"
	"flag"
	"math/rand/v2"
	"strings"
	"testing"

	"rules_rewheel/tests/harness"
	"rules_rewheel/tools/testutil/pyformats"
)

var caseCount = flag.Int("cases", 3000, "number of cases of each kind")

type generator struct{ *rand.Rand }

// pick returns a random element of a "|"-separated list.
func (g generator) pick(alternatives string) string {
	choices := strings.Split(alternatives, "|")
	return choices[g.IntN(len(choices))]
}

// mutate inserts or deletes a character, each with probability 1/6.
func (g generator) mutate(text, characters string) string {
	index := g.IntN(len(text))
	switch g.IntN(6) {
	case 0:
		return text[:index] + text[index+1:]
	case 1:
		return text[:index] + g.pick(characters) + text[index:]
	}
	return text
}

// plainVersion has few choices, so that versions are often equal or nearly so.
func (g generator) plainVersion() string {
	return g.pick("||||||1!") + g.pick("1|1.0|1.0.0|1.0.1|1.1|2.0") + g.pick("|||a1|rc0|rc1") + g.pick("|||.post0|.post1") +
		g.pick("|||.dev0|.dev1") + g.pick("||||||+a|+a.1|+1|+10")
}

func (g generator) version() string {
	suffix := func(words string) string {
		return g.pick("|" + g.pick("|.|-|_") + g.pick(words) + g.pick("|.|-|_") + g.pick("|0|02|10"))
	}
	return g.pick("|||v|V| ") + g.pick("|||0!|02!") + g.pick("0|1.0|01.020|1.2.3.4|2.99999999999999999999") +
		suffix("a|Alpha|b|beta|c|RC|pre|preview") + suffix("post|rev|r|") + suffix("dev|DEV") + g.pick("||+Ubuntu-01|+a_0b.00|+7")
}

func (g generator) specifiers() string {
	text := g.pick("==|!=|~=|<|<=|>|>=") + g.pick("|| ") + g.plainVersion() + g.pick("|||||.*")
	if g.IntN(4) == 0 {
		return text + g.pick(",| , ") + g.specifiers()
	}
	return text
}

func (g generator) marker(depth int) string {
	whitespace := g.pick(" | ||\t")
	switch choice := g.IntN(5); {
	case depth > 0 && choice == 0:
		return "(" + whitespace + g.marker(depth-1) + ")"
	case depth > 0 && choice < 3:
		return g.marker(depth-1) + whitespace + g.pick("and|or") + " " + g.marker(depth-1)
	}
	return strings.ReplaceAll(g.pick(`os_name == "nt"|os_name >= "nt"|os_name > "a"|python_version == "3.*"|os.name != 'nt'|'os' in os_name|os_name not in "nt;'ce'"|`+
		`python_version >= "3.10"|"3.10" > python_version|python_version ~= '3.9'|extra == 'A_b'|"a.b" != extra`), " =", whitespace+"=")
}

func (g generator) requirement() string {
	constraint := g.specifiers()
	constraint = g.pick("|" + constraint + "|" + constraint + ",|( " + constraint + ")|===1.0-x |@ https://example.test/a;b.whl#c=d |@file:///a")
	return g.pick("lib|My._Lib2|a") + g.pick("|| ") + g.pick("||[]|[a]|[ A_b ,c]") + g.pick("| ") + constraint + g.pick("|;"+g.marker(3)+"| ; "+g.marker(3))
}

// isAcceptedOnlyByPython reports input that packaging accepts but PEP 508's grammar rejects: a name that ends
// in an underscore, and arbitrary text after ===.
func isAcceptedOnlyByPython(text string) bool {
	name, _, _ := strings.Cut(text, ";")
	for _, next := range " [],(<>=!~@" {
		if strings.Contains(name+" ", "_"+string(next)) {
			return true
		}
	}
	return strings.Contains(name, "====") || strings.Contains(name, "===") && !strings.Contains(name, "===1.0-x ")
}

func TestAgainstPython(t *testing.T) {
	g := generator{rand.New(rand.NewPCG(440, 508))}
	var cases [][]any
	accepted := map[string]int{}
	addCase := func(kind string, result any, arguments ...string) {
		cases = append(cases, []any{kind, arguments, result})
		if result != nil {
			accepted[kind]++
		}
	}
	for range *caseCount {
		version := g.mutate(g.version(), ".|-|_|+|!|a|0| |é")
		addCase("version", pyformats.NormalizeVersion(version), version)

		a, b, specifiers := g.plainVersion(), g.plainVersion(), g.specifiers()
		addCase("compare", pyformats.CompareVersions(a, b), a, b)
		addCase("contains", pyformats.ContainsVersion(specifiers, a), specifiers, a)

		if requirement := g.mutate(g.requirement(), `.|-|,|;|(|)|[|]|"|'| |=|<|@|x|1`); !isAcceptedOnlyByPython(requirement) {
			addCase("requirement", pyformats.ParseRequirement(requirement), requirement)
		}

		marker, osName, python, extra := g.marker(3), g.pick("nt|posix"), g.pick("3.9|3.10|3.12"), g.pick("|a-b")
		addCase("marker", pyformats.EvaluateMarker(marker, osName, python, extra), marker, osName, python, extra)

		text := "Name: a\n"
		for range 5 {
			text += g.pick("Tag: x|tag:y |TAG:| Tag: z|\t|Tag : w|From here|: v|words|B: 1|") + g.pick("\n|\n|\r\n|\r|")
		}
		addCase("header", pyformats.ParseHeaderValues(text, "Tag"), text, "Tag")

		const pieces = `a|B|,|"| |'|é|😀|ｚ|/|=`
		paths := []string{g.pick(pieces) + g.pick(pieces), g.pick(pieces) + g.pick(pieces)}
		addCase("record", pyformats.FormatRecord(paths), paths...)
	}
	for _, kind := range []string{"version", "compare", "contains", "requirement", "marker", "header", "record"} {
		if accepted[kind] < *caseCount/4 {
			t.Errorf("only %d of %d %s cases are valid; expected at least 25%%", accepted[kind], *caseCount, kind)
		}
	}
	compareWithPython(t, cases)
	t.Logf("%d cases; accepted: %v", len(cases), accepted)
}

// compareWithPython takes [kind, arguments, result] cases.
func compareWithPython(t *testing.T, cases [][]any) {
	t.Helper()
	input, err := json.Marshal(cases)
	if err != nil {
		t.Fatal(err)
	}
	if differences := (harness.Command{Stdin: string(input)}).Run(t, "python", "testdata/compare_results.py"); differences != "" {
		t.Errorf("%d differences:\n%.4000s", strings.Count(differences, "\n"), differences)
	}
}
