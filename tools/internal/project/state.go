package project

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
	"rules_rewheel/tools/internal/base/userfile"
	"rules_rewheel/tools/internal/download"
	"rules_rewheel/tools/internal/python/lockfile"
	"rules_rewheel/tools/internal/python/pep440"
	"rules_rewheel/tools/internal/python/wheelname"
)

const stateVersion = 1

// State is rewheel.lock. docs/concepts/projects.md describes its keys, which Starlark reads too.
type State struct {
	Version int `json:"version"`
	Project struct {
		File   string        `json:"file"`
		SHA256 digest.SHA256 `json:"sha256"`
	} `json:"project"`
	Lock struct {
		File   string          `json:"file"`
		Format lockfile.Format `json:"format"`
	} `json:"lock"`
	OutputDir string                   `json:"output_dir"`
	Inputs    map[string]digest.SHA256 `json:"inputs"`
	Packages  []Record                 `json:"packages"`
	// Superseded are earlier builds that the team's lock still installs. Lock replaces them.
	Superseded []Record `json:"superseded,omitempty"`
}

// Record is the build of one version of a package.
type Record struct {
	Name          string `json:"name"`
	Version       string `json:"version"`
	OutputVersion string `json:"output_version"`
	// Indexes are the URLs that upstream's files were looked up in.
	Indexes      []string                 `json:"indexes,omitempty"`
	LockedHashes []string                 `json:"locked_hashes"`
	Inputs       map[string]digest.SHA256 `json:"inputs,omitempty"`
	Wheels       []Wheel                  `json:"wheels"`
	// UpstreamEntry restores the team's lock once the package is no longer patched.
	UpstreamEntry lockfile.Entry  `json:"upstream_entry"`
	EntryFormat   lockfile.Format `json:"upstream_entry_format"`
}

// Wheel is one rewrite.
type Wheel struct {
	Upstream Upstream       `json:"upstream"`
	Recipe   map[string]any `json:"recipe"`
	Output   Output         `json:"output"`
}

// Upstream is a locked wheel, at either URL or Path.
type Upstream struct {
	Filename string        `json:"filename"`
	URL      string        `json:"url,omitempty"`
	Path     string        `json:"path,omitempty"`
	SHA256   digest.SHA256 `json:"sha256"`

	// listed is what the team's lock and the index state about the file, if this run has read them.
	listed download.Listed
	// lockedURL is the URL in the team's lock, which may have credentials or a signed query. It may be nil.
	lockedURL *url.URL
}

func (u Upstream) hasSameLocation(other Upstream) bool {
	return u.Filename == other.Filename && u.URL == other.URL && u.Path == other.Path
}

// Output is a patched wheel.
type Output struct {
	Filename string        `json:"filename"`
	SHA256   digest.SHA256 `json:"sha256"`
	Size     int64         `json:"size"`
	// Documents maps the suffix of each file beside the wheel to its hash.
	Documents map[string]digest.SHA256 `json:"documents"`
	// NewRequires are the requirements that upstream does not have.
	NewRequires []string `json:"new_requires,omitempty"`
	// NewRequiresPython is Requires-Python, if it differs from upstream's.
	NewRequiresPython string `json:"new_requires_python,omitempty"`
}

// listFiles maps the names of the wheel and its documents to their hashes.
func (o Output) listFiles() map[string]digest.SHA256 {
	files := map[string]digest.SHA256{o.Filename: o.SHA256}
	for suffix, sum := range o.Documents {
		files[o.Filename+suffix] = sum
	}
	return files
}

func (p *Project) readState() error {
	text, err := userfile.ReadText(p.StatePath(), limits.Document)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	if err = decodeJSON(text, &p.state); p.state.Version > stateVersion {
		return fmt.Errorf("%s has format version %d, expected %d; upgrade rewheel", p.StatePath(), p.state.Version, stateVersion)
	}
	if err == nil {
		err = p.state.validate()
	}
	if err != nil {
		return fmt.Errorf("%s is invalid: %w; restore it from version control (after a merge conflict, take it and the team's lock from one side), then run rewheel build", p.StatePath(), err)
	}
	return nil
}

func (s State) validate() error {
	if s.Version != stateVersion {
		return fmt.Errorf("version is %d, expected %d", s.Version, stateVersion)
	}
	for _, record := range s.listRecords() {
		_, versionErr := pep440.Parse(record.Version)
		_, outputErr := pep440.Parse(record.OutputVersion)
		problems := []error{versionErr, outputErr}
		if len(record.Wheels) == 0 {
			problems = append(problems, errors.New("wheels is empty"))
		}
		for _, wheel := range record.Wheels {
			_, err := wheelname.Parse(wheel.Upstream.Filename)
			problems = append(problems, err)
			// These files are removed once they are obsolete.
			for name := range wheel.Output.listFiles() {
				if strings.ContainsAny(name, `/\`) || !strings.HasSuffix(wheel.Output.Filename, ".whl") {
					problems = append(problems, fmt.Errorf("%q is not the file name of an output", name))
				}
			}
		}
		if err := errors.Join(problems...); err != nil {
			return fmt.Errorf("package %s: %w", record.Name, err)
		}
	}
	return nil
}

func (s State) listRecords() []Record { return slices.Concat(s.Packages, s.Superseded) }

// newState returns the state that has records, and the earlier records that the team's lock still needs.
func (p *Project) newState(records []Record) State {
	s := State{Version: stateVersion, OutputDir: p.config.OutputDir, Inputs: map[string]digest.SHA256{}, Packages: append([]Record{}, records...)}
	s.Project.File, s.Project.SHA256 = filepath.Base(p.path), p.configHash
	s.Lock.File, s.Lock.Format = p.config.Lock, p.lock.Format
	slices.SortStableFunc(s.Packages, func(a, b Record) int {
		return cmp.Or(strings.Compare(a.Name, b.Name), pep440.Compare(parseVersion(a.Version), parseVersion(b.Version)))
	})
	s.Packages = slices.CompactFunc(s.Packages, Record.hasSameOutputs)
	for _, record := range s.Packages {
		maps.Copy(s.Inputs, record.Inputs)
	}
	for _, entry := range p.lock.Packages {
		if installed := p.findInstalledRecord(entry); installed != nil && !slices.ContainsFunc(s.listRecords(), installed.hasSameOutputs) {
			s.Superseded = append(s.Superseded, *installed)
		}
	}
	return s
}

// parseVersion parses a version that was validated before.
func parseVersion(text string) pep440.Version {
	version, _ := pep440.Parse(text)
	return version
}

func (r Record) hasSameOutputs(other Record) bool {
	return slices.EqualFunc(r.Wheels, other.Wheels, func(a, b Wheel) bool {
		return a.Output.Filename == b.Output.Filename && a.Output.SHA256 == b.Output.SHA256
	})
}

// findInstalledRecord returns the build that an entry of the team's lock refers to, or nil if the entry is upstream's.
func (p *Project) findInstalledRecord(entry lockfile.Package) *Record {
	var sameLabel *Record
	for _, records := range [][]Record{p.state.Packages, p.state.Superseded} {
		for index := range records {
			record := &records[index]
			if record.Name != entry.Name {
				continue
			}
			for _, wheel := range record.Wheels {
				if slices.ContainsFunc(entry.Files, func(file lockfile.File) bool {
					// uv omits the hashes of local files.
					sum := file.SHA256()
					return sum != nil && *sum == wheel.Output.SHA256 || sum == nil && file.Name == wheel.Output.Filename && file.Name != wheel.Upstream.Filename
				}) {
					return record
				}
			}
			if v := entry.Version; v != nil && v.Local() != "" && v.String() == record.OutputVersion && record.OutputVersion != record.Version {
				sameLabel = cmp.Or(sameLabel, record)
			}
		}
	}
	return sameLabel
}

func encodeJSON(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(value)
	return text.Bytes(), err
}

// decodeJSON keeps each number's spelling.
func decodeJSON(text []byte, target any) error {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(target)
}
