package backend

import (
	"strings"
	"testing"
)

func TestPathFileRejectsLineInjection(t *testing.T) {
	for _, root := range []string{"a\nimport os", "a\rimport os", "a\u2028import os", "a\u0085import os", "a\fimport os", "a ", "a\xff"} {
		if _, err := (EditableProject{Dir: t.TempDir(), SourceRoots: []string{root}}).buildPathFile(); err == nil || !strings.Contains(err.Error(), "cannot be a line") {
			t.Errorf("%q: got %v, expected an invalid .pth line error", root, err)
		}
	}
}
