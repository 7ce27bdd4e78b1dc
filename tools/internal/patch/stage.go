package patch

import (
	"bytes"
	"maps"
	"path"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/rope"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/base/limits"
)

// Content is a file's bytes and its execute bit.
type Content struct {
	Data       []byte
	Executable bool
}

// Equal reports whether two files are identical. A nil Content is an absent file.
func (c *Content) Equal(other *Content) bool {
	if c == nil || other == nil {
		return c == other
	}
	return c.Executable == other.Executable && bytes.Equal(c.Data, other.Data)
}

// stagedFile refers to one version of a file without holding its bytes in memory.
type stagedFile struct {
	name       string      // the tree's member that has the contents, if spooled and text are nil
	spooled    *rope.Rope  // contents that a patch wrote
	text       *lineBuffer // replaces spooled and sum for a file that is patched repeatedly
	sum        digest.SHA256
	executable bool
}

func (f *stagedFile) equal(other *stagedFile) bool {
	if f == nil || other == nil {
		return f == other
	}
	if f.text != nil && other.text != nil {
		return f.executable == other.executable && f.text.equal(other.text)
	}
	return f.executable == other.executable && f.computeSum() == other.computeSum()
}

func (f *stagedFile) computeSum() digest.SHA256 {
	if f.text != nil {
		return digest.Of(f.text.join())
	}
	return f.sum
}

// stagedTree buffers changes to a tree until all are known to apply.
type stagedTree struct {
	TreeInfo
	tree   Tree
	spool  rope.Spool
	inTree map[string]bool
	// directories has each directory of the tree or of a staged file; the value is true if it directly contains a file.
	directories map[string]bool
	// dataPrefixes maps a top-level name in a wheel's NAME.data/purelib, platlib or scripts to that directory.
	dataPrefixes    map[string]string
	original        map[string]*stagedFile
	current         map[string]*stagedFile // nil for a removed file
	suggestionCount int
	// addedBytes is the net size increase. Binary data and copies can make it far exceed the patch size.
	addedBytes int64
	// bufferedBytes is the size that the files in line buffers had when they were loaded.
	bufferedBytes int64
}

func newStagedTree(tree Tree, info TreeInfo) *stagedTree {
	s := &stagedTree{
		TreeInfo: info, tree: tree, inTree: map[string]bool{}, directories: map[string]bool{}, dataPrefixes: map[string]string{},
		original: map[string]*stagedFile{}, current: map[string]*stagedFile{},
	}
	for _, name := range tree.Names() {
		s.inTree[name] = true
		s.addDirectories(name)
		if strings.HasSuffix(getTopLevel(name), ".data") && hasAnyPrefix(stripPath(name, 1), "purelib/", "platlib/", "scripts/") {
			installed := stripPath(name, 2)
			s.dataPrefixes[getTopLevel(installed)] = strings.TrimSuffix(name, installed)
		}
	}
	return s
}

func (s *stagedTree) addDirectories(name string) {
	for isParent := true; strings.Contains(name, "/"); isParent = false {
		name = name[:strings.LastIndexByte(name, '/')]
		hasFile, known := s.directories[name]
		if s.directories[name] = hasFile || isParent; known {
			return
		}
	}
}

func (s *stagedTree) has(name string) bool {
	if file, known := s.current[name]; known {
		return file != nil
	}
	return s.inTree[name]
}

func (s *stagedTree) hasDirectory(name string) bool {
	_, ok := s.directories[name]
	return ok
}

func (s *stagedTree) hasTopDirectoryOf(name string) bool {
	return strings.Contains(name, "/") && s.hasDirectory(getTopLevel(name))
}

// hasPackageOf reports whether a directory above name directly contains a file. A namespace package does not.
func (s *stagedTree) hasPackageOf(name string) bool {
	for directory := path.Dir(name); directory != path.Dir(directory); directory = path.Dir(directory) {
		if s.directories[directory] {
			return true
		}
	}
	return false
}

// hasTopLevel reports whether installing the tree gives a top-level file or directory of this name.
func (s *stagedTree) hasTopLevel(name string) bool {
	return s.has(name) || s.hasDirectory(name) || s.dataPrefixes[name] != ""
}

// findMemberName returns the name of the member that is, or would be, installed as relative.
func (s *stagedTree) findMemberName(relative string) string {
	top := getTopLevel(relative)
	if prefix := s.dataPrefixes[top]; s.has(prefix+relative) || !s.has(top) && !s.hasDirectory(top) {
		return prefix + relative
	}
	return relative
}

// hasBlob reports whether the file name is not empty and has one of the abbreviated git blob ids.
func (s *stagedTree) hasBlob(name string, ids ...string) bool {
	if ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" }); len(ids) == 0 {
		return false
	}
	content, _ := s.readContent(name) // applying the file diff reports a read error
	return content != nil && len(content.Data) > 0 && matchesBlobID(content.Data, ids...)
}

// readContent returns nil for a file that does not exist.
func (s *stagedTree) readContent(name string) (*Content, error) {
	if file, known := s.current[name]; known || !s.inTree[name] {
		return s.readFile(file)
	}
	file := &stagedFile{name: name, executable: s.tree.Executable(name)}
	content, err := s.readFile(file)
	if err == nil {
		file.sum = digest.Of(content.Data)
		s.original[name], s.current[name] = file, file
	}
	return content, err
}

func (s *stagedTree) readFile(file *stagedFile) (content *Content, err error) {
	if file == nil {
		return nil, nil
	}
	content = &Content{Executable: file.executable}
	if file.text != nil {
		content.Data = file.text.join()
	} else if file.spooled == nil {
		content.Data, err = s.tree.Read(file.name)
	} else if content.Data = make([]byte, file.spooled.Size()); len(content.Data) > 0 {
		_, err = file.spooled.ReadAt(content.Data, 0)
	}
	return content, err
}

// loadLines returns the lines of a file that an earlier file diff wrote, and keeps them in memory for later ones.
// It returns nil for any other file, and if the limits do not allow it.
func (s *stagedTree) loadLines(name string) *lineBuffer {
	file := s.current[name]
	if file == nil {
		return nil
	}
	if file.spooled != nil && s.bufferedBytes+file.spooled.Size() <= limits.InMemory {
		// readContent reports both errors.
		if content, err := s.readFile(file); err == nil && limits.CheckLines(name, content.Data) == nil {
			const stringHeaderSize = 16
			file.spooled, file.text = nil, newLineBuffer(content.Data)
			s.bufferedBytes += file.text.byteCount + stringHeaderSize*int64(file.text.lineCount)
		}
	}
	if file.text == nil || file.text.lineCount > limits.Lines {
		return nil
	}
	return file.text
}

// writeContent removes the file if content is nil. An existing file must have been read.
func (s *stagedTree) writeContent(name string, content *Content) error {
	if content == nil {
		s.current[name] = nil
		return nil
	}
	builder := s.spool.NewBuilder()
	if _, err := builder.Write(content.Data); err != nil {
		return err
	}
	spooled, err := builder.Finish()
	s.current[name] = &stagedFile{spooled: spooled, sum: digest.Of(content.Data), executable: content.Executable}
	s.addDirectories(name)
	return err
}

// flush removes files first, since a new file may take the name of a removed directory. It puts each file whose
// contents changed or, with putsAllWritten, each that a patch wrote.
func (s *stagedTree) flush(putsAllWritten bool) error {
	names := slices.Sorted(maps.Keys(s.current))
	for _, name := range names {
		if s.current[name] == nil && s.inTree[name] {
			if err := s.tree.Remove(name); err != nil {
				return err
			}
		}
	}
	for _, name := range names {
		before, after := s.original[name], s.current[name]
		if after == nil {
			continue
		}
		if before == nil || putsAllWritten && before != after || before.sum != after.computeSum() {
			content, err := s.readFile(after)
			if err != nil {
				return err
			}
			if err := s.tree.Put(name, content.Data); err != nil {
				return err
			}
		}
		if s.tree.Executable(name) != after.executable {
			if err := s.tree.SetExecutable(name, after.executable); err != nil {
				return err
			}
		}
	}
	return nil
}
