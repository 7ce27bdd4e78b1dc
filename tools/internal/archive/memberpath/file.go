package memberpath

import (
	"fmt"
	"io/fs"
	"path"
	"strings"

	"rules_rewheel/tools/internal/base/textutil"
)

// CheckFile is Check for the name of a file, which may not end in a slash.
func CheckFile(name string) error {
	if err := Check(name); err != nil {
		return err
	}
	if strings.HasSuffix(name, "/") {
		return fmt.Errorf("member name %q names a directory; specify the full path of a file", name)
	}
	return nil
}

// ParentDirectories returns the set of all ancestor directories of names.
func ParentDirectories(names []string) map[string]bool {
	directories := map[string]bool{}
	for _, name := range names {
		for directory := path.Dir(name); directory != "." && !directories[directory]; directory = path.Dir(directory) {
			directories[directory] = true
		}
	}
	return directories
}

// NotFoundError is fs.ErrNotExist for a member. It computes its suggestion lazily, in Error.
type NotFoundError struct {
	// Archive is the archive type, such as "wheel".
	Archive, Name string
	Names         func() []string
}

func (e *NotFoundError) Error() string {
	return fmt.Sprintf("the %s has no member %q%s", e.Archive, e.Name, textutil.DidYouMean(e.Name, e.Names()))
}

func (*NotFoundError) Unwrap() error { return fs.ErrNotExist }
