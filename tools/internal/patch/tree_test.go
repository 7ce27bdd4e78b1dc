package patch

import (
	"io/fs"
	"maps"
	"slices"
	"strings"
)

// memoryTree is an in-memory Tree. Contents that start with "x:" denote an executable file.
type memoryTree map[string]string

func (m memoryTree) Names() []string { return slices.Sorted(maps.Keys(m)) }

func (m memoryTree) Read(name string) ([]byte, error) {
	if _, ok := m[name]; !ok {
		return nil, fs.ErrNotExist
	}
	return []byte(strings.TrimPrefix(m[name], "x:")), nil
}

func (m memoryTree) Put(name string, data []byte) error {
	executable := m.Executable(name)
	m[name] = string(data)
	return m.SetExecutable(name, executable)
}

func (m memoryTree) Remove(name string) error {
	delete(m, name)
	return nil
}

func (m memoryTree) Executable(name string) bool { return strings.HasPrefix(m[name], "x:") }

func (m memoryTree) SetExecutable(name string, on bool) error {
	if m[name] = strings.TrimPrefix(m[name], "x:"); on {
		m[name] = "x:" + m[name]
	}
	return nil
}

func (m memoryTree) readContent(name string) *Content {
	data, err := m.Read(name)
	if err != nil {
		return nil
	}
	return &Content{data, m.Executable(name)}
}

func diffTrees(a, b memoryTree) []Change {
	both := maps.Clone(a)
	maps.Copy(both, b)
	var changes []Change
	for _, name := range both.Names() {
		changes = append(changes, Change{name, a.readContent(name), b.readContent(name)})
	}
	return changes
}

var wheelInfo = TreeInfo{TreeKind: "wheel", DiffTools: "rewheel edit", IsBuilt: true}

func newPatch(text string, options Options) File { return File{"fix.patch", []byte(text), options} }

func applyText(tree memoryTree, text string, options Options) error {
	_, err := Apply(tree, wheelInfo, []File{newPatch(text, options)})
	return err
}
