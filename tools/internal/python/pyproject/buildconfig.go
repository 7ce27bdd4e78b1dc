package pyproject

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"

	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/python/pytoken"
)

// BuildConfig is what a project's build files state. None of them is run.
type BuildConfig struct {
	// Strings are all strings of pyproject.toml outside [tool.rewheel], of setup.cfg and of setup.py.
	Strings []string

	tables      map[string]any
	setupConfig setupConfig
	setupScript setupScript
}

// Value is a string that a build uses for a key of [project]: the value itself, or the name of a file that has it.
type Value struct {
	Text string
	// Group is the extra of an optional dependency. As in setuptools, a colon and a marker may follow it.
	Group string
}

// setupKeywords maps keys of [project] to the keywords of setup.py and setup.cfg.
var setupKeywords = map[string]string{
	"name": "name", "version": "version", "description": "description", "requires-python": "python_requires",
	"dependencies": "install_requires", "optional-dependencies": "extras_require",
}

// ReadBuildConfig parses the build files. read returns nil for a file that does not exist.
func ReadBuildConfig(read func(name string) []byte) BuildConfig {
	var c BuildConfig
	_ = toml.Unmarshal(read(Filename), &c.tables) // Parse reports a syntax error
	delete(c.getTable("tool"), "rewheel")
	c.Strings = slices.Concat(collectStrings(c.tables["tool"]), collectStrings(c.tables["project"]))
	// These backends ignore setup.py, although some generate one for old installers.
	if slices.Contains([]string{"flit_core", "hatchling", "maturin", "mesonpy", "pdm", "poetry", "uv_build"}, c.Backend()) {
		return c
	}
	script := read("setup.py")
	c.setupConfig, c.setupScript = parseSetupConfig(string(read("setup.cfg"))), parseSetupScript(string(script))
	c.Strings = append(c.Strings, ListStrings("setup.py", script)...)
	for _, section := range c.setupConfig {
		for _, value := range section {
			c.Strings = append(c.Strings, ListLines(value)...)
		}
	}
	return c
}

// ListValues returns the values of a key of setupKeywords. A static key of [project] overrides every other source.
func (c BuildConfig) ListValues(projectKey string) (values []Value) {
	add := func(group string, texts ...string) {
		for _, text := range texts {
			values = append(values, Value{text, group})
		}
	}
	isGrouped := projectKey == "optional-dependencies"
	addSetting := func(key string) {
		if !isGrouped {
			add("", collectStrings(c.LookUp(key))...)
			return
		}
		for group, value := range c.getTable(key) {
			add(group, append(collectStrings(value), "")...) // "" declares an empty extra
		}
	}
	if addSetting("project." + projectKey); c.LookUp("project."+projectKey) != nil {
		return values
	}
	addSetting("tool.setuptools.dynamic." + projectKey)
	keyword := setupKeywords[projectKey]
	switch constraint, hasPython := c.LookUp("tool.poetry.dependencies.python").(string); projectKey {
	case "optional-dependencies":
		for group, value := range c.setupConfig["options."+keyword] {
			add(group, append(splitRequirements(value), "")...)
		}
		values = append(values, c.listPoetryRequirements(true)...)
	case "dependencies":
		add("", splitRequirements(c.setupConfig["options"][keyword])...)
		add("", collectStrings(c.LookUp("tool.flit.metadata.requires"))...)
		values = append(values, c.listPoetryRequirements(false)...)
	case "requires-python":
		if add("", ListLines(c.setupConfig["options"][keyword])...); hasPython {
			add("", convertPoetryConstraint(constraint))
		}
	default:
		add("", ListLines(c.setupConfig["metadata"][keyword])...)
		addSetting("tool.poetry." + projectKey)
	}
	return append(values, c.setupScript.listValues(keyword, isGrouped)...)
}

// ListStrings returns the lines of a source file's string literals or, for any other file, its lines and the
// right sides of its assignments.
func ListStrings(name string, text []byte) (lines []string) {
	if !slices.Contains([]string{".py", ".pyi", ".pyx", ".toml", ".json"}, path.Ext(name)) {
		for _, line := range ListLines(strings.ReplaceAll(string(text), "#define", "")) {
			lines = append(lines, line, strings.Trim(line[strings.LastIndexAny(line, "=: \t")+1:], `"';`))
		}
		return lines
	}
	// The literals before a syntax error are still returned.
	_ = pytoken.VisitStatements(string(text), 0, maxStatementTokens, func(_ int, tokens []pytoken.Token) {
		for _, token := range tokens {
			_, content, _, _ := token.SplitLiteral()
			lines = append(lines, ListLines(content)...)
		}
	})
	return lines
}

// ListLines returns the lines of text that are not empty, without comments and surrounding spaces.
func ListLines(text string) (lines []string) {
	for line := range strings.Lines(strings.TrimPrefix(text, "\ufeff")) {
		line, _, _ = strings.Cut(" "+line, " #")
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}

func collectStrings(value any) (values []string) {
	switch value := value.(type) {
	case string:
		return []string{value}
	case map[string]any:
		return collectStrings(slices.Collect(maps.Values(value)))
	case []any:
		for _, element := range value {
			values = append(values, collectStrings(element)...)
		}
	}
	return values
}

// LookUp returns the value of a dotted key of pyproject.toml, or nil.
func (c BuildConfig) LookUp(dottedKey string) any {
	var value any = c.tables
	for key := range strings.SplitSeq(dottedKey, ".") {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value
}

// Backend returns the top-level module of the build backend.
func (c BuildConfig) Backend() string {
	backend, _ := c.LookUp("build-system.build-backend").(string)
	module, _, _ := strings.Cut(backend, ".")
	return module
}

func (c BuildConfig) getTable(dottedKey string) map[string]any {
	table, _ := c.LookUp(dottedKey).(map[string]any)
	return table
}

// usesKeyword reports whether setup.py or setup.cfg sets a keyword of setup().
func (c BuildConfig) usesKeyword(keyword string) bool {
	return c.setupScript[keyword] != nil || c.setupConfig["options"][keyword] != "" || c.setupConfig["options."+keyword] != nil || c.setupConfig[keyword] != nil
}

// ReadsVersionFromPKGInfo reports whether an enabled plugin, or setup.py itself, takes an sdist's version from PKG-INFO.
func (c BuildConfig) ReadsVersionFromPKGInfo() bool {
	requires := func(name string) bool {
		return slices.ContainsFunc(collectStrings(c.LookUp("build-system.requires")), func(text string) bool {
			requirement, _ := pep508.Parse(text)
			return pep508.SameName(requirement.Name, name)
		})
	}
	for _, plugin := range []string{"setuptools_scm", "setuptools-git-versioning", "versioningit"} {
		if c.LookUp("tool."+plugin) != nil && requires(plugin) {
			return true
		}
	}
	return slices.ContainsFunc([]string{"use_scm_version", "setuptools_git_versioning", "pbr"}, c.usesKeyword) ||
		c.Backend() == "flit_scm" || c.Backend() == "pbr" || c.LookUp("tool.pdm.version.source") == "scm" || slices.Contains(c.Strings, "PKG-INFO")
}

// FindProvider returns the setting from which a build computes a dynamic key of [project], or "".
func (c BuildConfig) FindProvider(projectKey string) string {
	settings := []string{"tool.setuptools.dynamic." + projectKey, "tool.scikit-build.metadata." + projectKey, "tool.hatch.metadata.hooks"}
	if projectKey == "dependencies" {
		settings = append(settings, "tool.poetry.dependencies")
	}
	if index := slices.IndexFunc(settings, func(key string) bool { return c.LookUp(key) != nil }); index >= 0 {
		return settings[index]
	}
	if keyword := setupKeywords[projectKey]; c.usesKeyword(keyword) {
		return keyword + " in setup.py or setup.cfg"
	}
	return ""
}

// FindPackageSetting returns the setting that names the import packages, if the backend derives them from the project's
// name while it is absent. It returns "" otherwise.
func (c BuildConfig) FindPackageSetting() string {
	settings := map[string][]string{
		"flit_core": {"tool.flit.module.name", "tool.flit.metadata.module"},
		"poetry":    {"tool.poetry.packages"},
		"uv_build":  {"tool.uv.build-backend.module-name"},
	}[c.Backend()]
	if c.Backend() == "hatchling" {
		for _, key := range []string{"packages", "include", "only-include", "force-include", "bypass-selection"} {
			settings = append(settings, "tool.hatch.build.targets.wheel."+key, "tool.hatch.build."+key)
		}
	}
	if len(settings) == 0 || slices.ContainsFunc(settings, func(key string) bool { return c.LookUp(key) != nil }) {
		return ""
	}
	return settings[0]
}
