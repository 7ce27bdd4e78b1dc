package project

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"sync"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/redact"
	"rules_rewheel/tools/internal/base/textutil"
	"rules_rewheel/tools/internal/edit"
	"rules_rewheel/tools/internal/python/wheelname"
	"rules_rewheel/tools/internal/recipe"
	"rules_rewheel/tools/internal/rewrite"
)

// target is an entry of the team's lock and its build.
type target struct {
	entryIndex int
	Record
	// tasks has an element for each of Wheels.
	tasks []*task
}

// task is the rewrite of one wheel.
type task struct {
	name   string
	wheel  *Wheel
	recipe recipe.Resolved
	// isPinned is set if an earlier build of the same inputs gave the wheel's Output.
	// isCurrent is set if it also had the same upstream URL, so that its documents are valid.
	isPinned, isCurrent bool
	// isWritten is set once Build decides to run the task.
	isWritten bool
}

// plan returns the targets of the named packages.
func (p *Project) plan(ctx context.Context, names []string, isOffline bool) ([]target, error) {
	groups, err := mapParallel(names, func(name string) ([]target, error) { return p.planPackage(ctx, name, isOffline) })
	if err != nil {
		return nil, err
	}
	targets := slices.Concat(groups...)
	// [defaults] needs to match only one wheel of the whole project.
	if len(names) == len(p.config.Packages) && len(names) > 0 {
		err = p.checkSections("defaults", p.config.Defaults, targets)
	}
	return targets, err
}

func (p *Project) planPackage(ctx context.Context, name string, isOffline bool) (targets []target, err error) {
	entryIndexes, err := p.findEntries(name)
	if err != nil {
		return nil, err
	}
	upstreamByOutput := map[string]Upstream{}
	for _, entryIndex := range entryIndexes {
		t := target{entryIndex: entryIndex}
		if t.Record, err = p.findUpstream(ctx, p.lock.Packages[entryIndex], isOffline); err != nil {
			return nil, fmt.Errorf("package %s: %w", name, err)
		}
		t.Inputs = map[string]digest.SHA256{}
		for index := range t.Wheels {
			wheel := &t.Wheels[index]
			if err := p.planWheel(ctx, &t, wheel); err != nil {
				return nil, fmt.Errorf("%s: %w", wheel.Upstream.Filename, err)
			}
			if other, exists := upstreamByOutput[wheel.Output.Filename]; exists && other.SHA256 != wheel.Upstream.SHA256 {
				return nil, fmt.Errorf("%s and %s would both become %s; give them different tags in when sections", other.Filename, wheel.Upstream.Filename, wheel.Output.Filename)
			}
			upstreamByOutput[wheel.Output.Filename] = wheel.Upstream
		}
		targets = append(targets, t)
	}
	return targets, p.checkSections("packages."+name, p.config.Packages[name], targets)
}

// planWheel sets the wheel's recipe and output name, and adds its task and input files to t.
func (p *Project) planWheel(ctx context.Context, t *target, wheel *Wheel) error {
	selected, upstreamName, err := p.selectRecipe(t.Name, wheel.Upstream.Filename)
	if err != nil {
		return err
	}
	next := &task{name: t.Name, wheel: wheel}
	if next.recipe, err = p.resolveRecipe(selected, wheel.Upstream); err != nil {
		return err
	}
	if wheel.Recipe, err = encodeRecipe(selected); err != nil {
		return err
	}
	outputName, err := edit.DeriveName(upstreamName, next.recipe.Identity)
	if err != nil {
		return err
	}
	if version := outputName.Version.String(); t.OutputVersion != "" && t.OutputVersion != version {
		return fmt.Errorf("its version would be %s, but another wheel's is %s, and a lock has one; set local_version for the whole package", version, t.OutputVersion)
	}
	t.OutputVersion, wheel.Output.Filename = outputName.Version.String(), outputName.String()

	paths := recipe.Resolved(selected).Paths()
	for _, path := range paths {
		if _, isHashed := t.Inputs[path]; !isHashed {
			if t.Inputs[path], err = p.hashes.hashFile(ctx, p.resolvePath(path)); err != nil {
				return err
			}
		}
	}
	for _, record := range p.state.Packages {
		if record.Name != t.Name || slices.ContainsFunc(paths, func(path string) bool { return record.Inputs[path] != t.Inputs[path] }) {
			continue
		}
		for _, built := range record.Wheels {
			if built.Upstream.SHA256 == wheel.Upstream.SHA256 && built.Output.Filename == wheel.Output.Filename && reflect.DeepEqual(built.Recipe, wheel.Recipe) {
				wheel.Output, next.isPinned, next.isCurrent = built.Output, true, built.Upstream.hasSameLocation(wheel.Upstream)
			}
		}
	}
	t.tasks = append(t.tasks, next)
	return nil
}

// selectRecipe merges the defaults and the package's recipe, each with the when sections that match filename.
func (p *Project) selectRecipe(name, filename string) (selected recipe.Recipe, upstream wheelname.Name, err error) {
	if upstream, err = wheelname.Parse(filename); err != nil {
		return selected, upstream, err
	}
	defaults, _, defaultsErr := p.config.Defaults.SelectSections(upstream)
	own, _, err := p.config.Packages[name].SelectSections(upstream)
	switch selected = defaults.Merge(own); {
	case selected.Source != nil:
		err = errors.New("a project cannot use source, which needs a checkout; use replace or patches")
	case selected.Rename != "":
		err = errors.New("a project cannot use rename, since the lock's other packages require the original name; use local_version")
	}
	return selected, upstream, errors.Join(defaultsErr, err)
}

// resolveRecipe pins the recipe to upstream. It ignores the environment, so that every machine builds the same wheel.
func (p *Project) resolveRecipe(selected recipe.Recipe, upstream Upstream) (recipe.Resolved, error) {
	if pinned, err := rewrite.FindPin(selected.Input, upstream.Filename); err != nil {
		return recipe.Resolved{}, err
	} else if pinned != nil && *pinned != upstream.SHA256 {
		return recipe.Resolved{}, &digest.MismatchError{Expected: *pinned, Actual: upstream.SHA256, Hint: "the lock pins the upstream wheel, so remove the recipe's pin"}
	}
	selected.SHA256 = &upstream.SHA256
	selected.RelativeTo(filepath.Dir(p.path))
	return selected.Resolve(nil)
}

// encodeRecipe returns a recipe as it would be read back from rewheel.lock.
func encodeRecipe(r recipe.Recipe) (table map[string]any, err error) {
	r.UpstreamURL = redact.URL(r.UpstreamURL)
	text, err := encodeJSON(r.Table())
	if err != nil {
		return nil, err
	}
	if userinfoPattern().Match(text) {
		return nil, errors.New("the recipe has a URL with a password, which rewheel.lock would record; remove the credentials")
	}
	return table, decodeJSON(text, &table)
}

var userinfoPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`https?://[^/\s"]*@`) })

// checkSections refuses a when section that matches none of the targets' wheels.
func (p *Project) checkSections(table string, r recipe.Recipe, targets []target) error {
	unmatched := maps.Collect(slices.All(r.When))
	var filenames []string
	for _, t := range targets {
		for _, wheel := range t.Wheels {
			filenames = append(filenames, wheel.Upstream.Filename)
			name, _ := wheelname.Parse(wheel.Upstream.Filename) // planWheel has reported both errors
			_, matched, _ := r.SelectSections(name)
			maps.DeleteFunc(unmatched, func(index int, _ recipe.Section) bool { return matched[index] })
		}
	}
	var problems []error
	for _, index := range slices.Sorted(maps.Keys(unmatched)) {
		problems = append(problems, fmt.Errorf("%s: section %d of %s.when (%s) matches no locked wheel; correct or remove it. The wheels are %s",
			p.path, index+1, table, unmatched[index], textutil.JoinTruncated(filenames)))
	}
	return errors.Join(problems...)
}

func listRecords(targets []target) (records []Record) {
	for _, t := range targets {
		records = append(records, t.Record)
	}
	return records
}

// CheckBuild fails unless rewheel.lock matches rewheel.toml, the input files and the team's lock. It uses no network and reads no output.
func (p *Project) CheckBuild(ctx context.Context) error {
	_, err := p.loadBuiltTargets(ctx)
	return err
}

func (p *Project) loadBuiltTargets(ctx context.Context) ([]target, error) {
	if p.state.Version == 0 {
		return nil, fmt.Errorf("%s does not exist; run rewheel build", p.StatePath())
	}
	newStaleError := func(cause error) error { return fmt.Errorf("%s is stale: %w; run rewheel build", p.StatePath(), cause) }
	targets, err := p.plan(ctx, slices.Sorted(maps.Keys(p.config.Packages)), true)
	if errors.Is(err, errNotBuilt) {
		return nil, newStaleError(err)
	} else if err != nil {
		return nil, err
	}
	for _, t := range targets {
		for _, next := range t.tasks {
			if !next.isCurrent {
				return nil, newStaleError(fmt.Errorf("it has no build of %s with the current recipe and input files", next.wheel.Upstream.Filename))
			}
		}
	}
	// Superseded and UpstreamEntry follow the text of the team's lock, and affect no build.
	expected := p.newState(listRecords(targets))
	if expected.Project != p.state.Project || expected.Lock != p.state.Lock || !slices.EqualFunc(expected.Packages, p.state.Packages, Record.hasSameOutputs) {
		return nil, newStaleError(fmt.Errorf("%s or %s has changed", p.path, p.LockPath()))
	}
	return targets, nil
}
