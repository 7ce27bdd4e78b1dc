package recipe_test

import (
	"slices"
	"strings"
	"testing"

	"rules_rewheel/tools/internal/recipe"
)

func withVariables() (r recipe.Recipe) {
	r.Variables = map[string]recipe.Variable{
		"trt":  {Pattern: `\d+(\.\d+){3}`, Default: "11.1.0.106", Env: "TRT"},
		"cuda": {Pattern: `12|12\.8|13`, Default: "12.8"},
		"free": {},
	}
	return r
}

func TestLabel(t *testing.T) {
	for _, c := range []struct{ label, trt, cuda, env, expected string }{
		{label: "trt{trt.0}{trt.1}", expected: ""},
		{label: "trt{trt.0}{trt.1}", env: " ", expected: ""},
		{label: "trt{trt.0}{trt.1}", trt: "11.1.0.106", expected: "trt111"},
		{label: "trt{trt.0}{trt.1}", env: "11.2.0.113\n", expected: "trt112"},
		{label: "trt{trt.0}{trt.1}", trt: "11.3.0.1", env: "bad", expected: "trt113"},
		{label: "trt{trt.0}", cuda: "13", expected: ""},
		{label: "trt{trt.0}.cu{cuda.0}", cuda: "13", expected: "trt11.cu13"},
		{label: "acme", expected: "acme"},
	} {
		r := withVariables()
		r.LocalVersion, r.Values = c.label, map[string]string{"trt": c.trt, "cuda": c.cuda}
		resolved, err := r.Resolve(func(name string) string { return map[string]string{"TRT": c.env}[name] })
		if err != nil || resolved.LocalVersion != c.expected {
			t.Errorf("%+v: got %q, %v", c, resolved.LocalVersion, err)
		}
	}
}

func TestResolveFillsACopy(t *testing.T) {
	const path, filledPath = "$ORIGIN:${ORIGIN}/{cuda}:${cuda}:{free}", "$ORIGIN:${ORIGIN}/12.8:${cuda}:{trt}"
	r := withVariables()
	r.Values = map[string]string{"free": "{trt}"}
	r.Version, r.RequiresPython = "1.{cuda}", ">=3.{cuda.0}"
	r.Requires = []string{"nccl-cu{cuda.0}>=2"}
	r.Headers = map[string]string{"Summary": "for {trt} { }"}
	r.ELFRule = recipe.ELFRule{SetRunpath: path, PrependRunpath: path, AppendRunpath: path}
	r.ELFRules = []recipe.ELFRule{{Members: []string{"{a}"}, SetRpath: path, PrependRpath: path, AppendRpath: path}}
	got, err := r.Resolve(nil)
	if err != nil {
		t.Fatal(err)
	}
	rule := got.ELFRules[0]
	if paths := []string{got.SetRunpath, got.PrependRunpath, got.AppendRunpath, rule.SetRpath, rule.PrependRpath, rule.AppendRpath}; !slices.Equal(slices.Compact(paths), []string{filledPath}) {
		t.Errorf("search paths %q", paths)
	}
	texts := []string{got.Version, got.RequiresPython, got.Requires[0], got.Headers["Summary"], rule.Members[0]}
	if !slices.Equal(texts, []string{"1.12.8", ">=3.12", "nccl-cu12>=2", "for 11.1.0.106 { }", "{a}"}) || len(got.Pinned()) > 0 {
		t.Errorf("got %q, pinned %v", texts, got.Pinned())
	}
	if r.ELFRules[0].SetRpath != path || !slices.Equal(r.DynamicFields(), []string{"Requires-Dist", "Requires-Python", "Summary"}) {
		t.Errorf("the original has %q and the dynamic fields %q", r.ELFRules[0].SetRpath, r.DynamicFields())
	}
}

func TestMetadataVersionIsNeverDynamic(t *testing.T) {
	var r recipe.Recipe
	r.Variables = map[string]recipe.Variable{"v": {Default: "2.4"}}
	r.Headers = map[string]string{"Metadata-Version": "{v}", "Summary": "{v}"}
	if fields := r.DynamicFields(); !slices.Equal(fields, []string{"Summary"}) {
		t.Errorf("the dynamic fields are %q", fields)
	}
}

func TestResolveRefusals(t *testing.T) {
	choose := func(name, value, requirement string) func(*recipe.Recipe) {
		return func(r *recipe.Recipe) { r.Values, r.Requires = map[string]string{name: value}, []string{requirement} }
	}
	for expected, change := range map[string]func(*recipe.Recipe){
		`"11.1" does not match`:                choose("trt", "11.1", "a"),
		`"11.1.0.106,<12" does not match`:      choose("trt", "11.1.0.106,<12", "a"),
		`"130" does not match`:                 choose("cuda", "130", "a"),
		`no variable "tr"; did you mean "trt"`: choose("tr", "1", "a"),
		`found "a>=11.1.0.106"`:                choose("trt", "", "a>={trt}"),
		`found "a==11.*"`:                      choose("trt", "", "a=={trt.0}.*"),
		`found "a @ file:///11.1.0.106"`:       choose("trt", "", "a @ file:///{trt}"),
		`found "a==1,<2"`:                      choose("free", "1,<2", "a=={free}"),
		`found "a==1;os_name=='x'"`:            choose("free", "1;os_name=='x'", "a=={free}"),
		`no variable "cdua"`:                   func(r *recipe.Recipe) { r.LocalVersion = "{cdua}" },
		`no variable "lib"`:                    func(r *recipe.Recipe) { r.Variables, r.SetRunpath = nil, "{lib}" },
		"has no part 4; its parts are 0 to 3":  func(r *recipe.Recipe) { r.Version = "{trt.4}" },
		"has no part major":                    func(r *recipe.Recipe) { r.SetRunpath = "/opt/{trt.major}" },
		"choose a value with `profile`":        func(r *recipe.Recipe) { r.Version = "{free}" },
		`the default "x" does not match`:       func(r *recipe.Recipe) { r.Variables["v"] = recipe.Variable{Pattern: "y", Default: "x"} },
		"variable v: pattern: error parsing":   func(r *recipe.Recipe) { r.Variables["v"] = recipe.Variable{Pattern: "("} },
		`"my-name" cannot name a variable`:     func(r *recipe.Recipe) { r.Variables["my-name"] = recipe.Variable{} },
	} {
		r := withVariables()
		change(&r)
		if _, err := r.Resolve(nil); err == nil || !strings.Contains(err.Error(), expected) {
			t.Errorf("got %v, expected %q", err, expected)
		}
	}
}
