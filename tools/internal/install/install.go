// Package install writes the installed files of wheels into a new directory or an image layer.
package install

import (
	"bytes"
	"context"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"rules_rewheel/tools/internal/archive/memberpath"
	"rules_rewheel/tools/internal/base/atomicfile"
	"rules_rewheel/tools/internal/base/digest"
	"rules_rewheel/tools/internal/python/record"
	"rules_rewheel/tools/internal/wheel"
)

// AdjustFunc may modify contents, a member's fully written installed file, and reports whether it did.
// It is called concurrently.
type AdjustFunc func(installed File, member *wheel.Member, contents *os.File) (changed bool, err error)

// Install writes the files and their RECORD, and validates the wheel. adjust may be nil.
func (p *Plan) Install(ctx context.Context, dir string, adjust AdjustFunc) error {
	out := atomicfile.NewTree(ctx, dir)
	rows := make([]record.Row, len(p.Files))
	var members []*wheel.Member
	indexOf := make(map[*wheel.Member]int, len(p.Files))
	for i, file := range p.Files {
		var err error
		if file.member != nil {
			members, indexOf[file.member] = append(members, file.member), i
		} else if rows[i], err = writeText(out, file); err != nil {
			return err
		}
	}
	err := p.wheel.ForEach(members, func(member *wheel.Member) (err error) {
		i := indexOf[member]
		rows[i], err = p.writeMember(out, p.Files[i], adjust)
		return err
	})
	if err != nil {
		return err
	}
	if _, err := writeText(out, p.newRecordFile(rows)); err != nil {
		return err
	}
	return p.wheel.Validate()
}

func (p *Plan) writeMember(out *atomicfile.Tree, file File, adjust AdjustFunc) (record.Row, error) {
	file, err := p.resolveScript(file)
	if err != nil {
		return record.Row{}, err
	}
	member := file.member
	if member == nil {
		return writeText(out, file)
	}
	var sum digest.SHA256
	var size int64
	err = out.Create(file.Path, file.isExecutable(), func(contents atomicfile.ChunkedFile) (err error) {
		if size, err = member.WriteTo(contents); err != nil {
			return err
		}
		if sum, err = member.SHA256(); err != nil || adjust == nil {
			return err
		}
		changed, err := adjust(file, member, contents.File)
		if changed && err == nil {
			sum, size, err = digest.OfReader(io.NewSectionReader(contents, 0, math.MaxInt64))
		}
		return err
	})
	return newRow(file, sum, size), err
}

func writeText(out *atomicfile.Tree, file File) (record.Row, error) {
	return newRow(file, digest.Of(file.text), file.getSize()), out.Write(file.Path, file.isExecutable(), file.text)
}

// newRecordFile returns the installed RECORD, given the rows of all other files.
func (p *Plan) newRecordFile(rows []record.Row) File {
	return File{Path: p.recordPath(), text: record.Format(append(rows, record.Row{Path: p.recordPath(), Size: -1}))}
}

// resolveScript turns a script with a #!python line into a generated file, and returns other files unchanged.
func (p *Plan) resolveScript(file File) (_ File, err error) {
	if file.member != nil && file.Scheme == memberpath.Scripts {
		if file.text, err = replaceShebang(file.member, p.shebang); file.text != nil {
			file.member = nil
		}
	}
	return file, err
}

func newRow(file File, sum digest.SHA256, size int64) record.Row {
	return record.Row{Path: file.Path, Algorithm: "sha256", Digest: sum[:], Size: size}
}

// replaceShebang returns a script with its #!python line replaced, or nil if it has no such line.
func replaceShebang(member *wheel.Member, shebang string) ([]byte, error) {
	const placeholder = "#!python"
	if head, err := member.Head(len(placeholder)); err != nil || string(head) != placeholder {
		return nil, err
	}
	text, err := member.Bytes()
	_, body, _ := bytes.Cut(text, []byte("\n"))
	// An encoding declaration must stay on the second line.
	interpreterLine, launcher, _ := strings.Cut(shebang, "\n")
	declaration := regexp.MustCompile(`^[ \t]*#.*coding[:=].*\n`).Find(body)
	return slices.Concat([]byte(interpreterLine+"\n"), declaration, []byte(launcher), body[len(declaration):]), err
}
