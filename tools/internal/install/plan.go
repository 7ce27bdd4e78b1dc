package install

import (
	"fmt"
	"maps"
	"slices"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/python/pep508"
	"rules_rewheel/tools/internal/wheel"
)

const scriptsDirectory = "bin"

// File is a file that Install writes.
type File struct {
	// Scheme is the installation scheme, and Name the path relative to that scheme's directory.
	Scheme memberpath.Scheme
	Name   string
	// Path is relative to the output directory, which is the site-packages root.
	Path string

	member *wheel.Member // nil if the installer generates the file
	text   []byte
}

func (f File) isExecutable() bool {
	return f.Scheme == memberpath.Scripts || f.member != nil && f.member.Executable()
}

func (f File) getSize() int64 {
	if f.member != nil {
		return f.member.Size()
	}
	return int64(len(f.text))
}

// Plan maps a wheel's files to their paths in the layout of `pip install --target`.
type Plan struct {
	// Files lists every installed file except RECORD.
	Files []File

	wheel   *wheel.Wheel
	shebang string
}

// NewPlan computes every file's path, and rejects collisions. shebang is the header of each Python script.
func NewPlan(w *wheel.Wheel, shebang string) (*Plan, error) {
	p := &Plan{wheel: w, shebang: shebang}
	generated, err := p.generateFiles()
	if err != nil {
		return nil, err
	}
	// Install replaces RECORD, which invalidates its signatures.
	skipped := map[string]bool{p.recordPath() + ".jws": true, p.recordPath() + ".p7s": true}
	for _, member := range w.Members() {
		kind, name, err := memberpath.Locate(member.Name())
		if err != nil {
			return nil, err
		}
		file := p.locateFile(kind, name)
		// As in pip, a generated console script replaces a prebuilt script with the same name.
		if _, replaced := generated[file.Path]; !skipped[file.Path] && (!replaced || generated[file.Path].Scheme != kind) {
			file.member = member
			p.Files = append(p.Files, file)
		}
	}
	for _, path := range slices.Sorted(maps.Keys(generated)) {
		p.Files = append(p.Files, generated[path])
	}
	return p, p.checkCollisions()
}

func (p *Plan) recordPath() string { return p.wheel.DistInfo() + "/RECORD" }

func (p *Plan) locateFile(kind memberpath.Scheme, name string) File {
	file := File{Scheme: kind, Name: name, Path: name}
	switch kind {
	case memberpath.Scripts:
		file.Path = scriptsDirectory + "/" + name
	case memberpath.Headers:
		file.Path = "include/" + pep508.NormalizeName(p.wheel.Name().Distribution) + "/" + name
	case memberpath.SitePackages, memberpath.Data:
	}
	return file
}

// generateFiles returns, by path, the files that the installer generates.
func (p *Plan) generateFiles() (map[string]File, error) {
	files := map[string]File{}
	add := func(kind memberpath.Scheme, name, text string) {
		file := p.locateFile(kind, name)
		file.text = []byte(text)
		files[file.Path] = file
	}
	add(memberpath.SitePackages, p.wheel.DistInfo()+"/INSTALLER", "rewheel\n")

	text, err := ReadEntryPoints(p.wheel)
	if err != nil {
		return nil, err
	}
	scripts, err := parseScripts(string(text))
	if err != nil {
		return nil, fmt.Errorf("member %s/entry_points.txt: %w", p.wheel.DistInfo(), err)
	}
	for name, script := range scripts {
		add(memberpath.Scripts, name, p.shebang+script.source())
	}
	return files, nil
}

func (p *Plan) checkCollisions() error {
	paths := []string{p.recordPath()}
	for _, file := range p.Files {
		if err := memberpath.Check(file.Path); err != nil {
			return err
		}
		paths = append(paths, file.Path)
	}
	collisions := memberpath.FindConflicts(paths, false)
	if len(collisions) == 0 {
		return nil
	}
	var sources []string
	for _, file := range p.Files {
		if file.member != nil && (file.Path == collisions[0].File || file.Path == collisions[0].Other) {
			sources = append(sources, file.member.Name())
		}
	}
	return fmt.Errorf("multiple files would be installed at %s, from the members %q; exclude one with `remove`", collisions[0].File, sources)
}
