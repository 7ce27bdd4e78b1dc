//go:build integration

package docs_test

import (
	"fmt"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"rules_rewheel/tests/harness"
)

func TestGuaranteesListEveryLimit(t *testing.T) {
	files := token.NewFileSet()
	var sources []*ast.File
	paths, _ := filepath.Glob(filepath.Join(harness.FindRoot(t), "tools/internal/base/limits/*.go")) // the pattern is valid
	for _, path := range slices.Backward(paths) {
		source, err := parser.ParseFile(files, path, nil, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		sources = append(sources, source)
	}
	// Ignore import errors: the constants do not depend on any import.
	checked, _ := (&types.Config{Error: func(error) {}}).Check("limits", files, sources, nil)

	table := "| Of | Limit |\n|---|---|\n"
	for _, source := range sources {
		for node := range ast.Preorder(source) {
			spec, ok := node.(*ast.ValueSpec)
			if !ok {
				continue
			}
			value, _ := constant.Int64Val(checked.Scope().Lookup(spec.Names[0].Name).(*types.Const).Val())
			formatted := message.NewPrinter(language.English).Sprint(value)
			if count, shift, isSize := strings.Cut(types.ExprString(spec.Values[0]), " << "); isSize {
				formatted = count + map[string]string{"10": " KiB", "20": " MiB", "30": " GiB"}[shift]
			}
			table += fmt.Sprintf("| %s | %s |\n", strings.TrimSpace(spec.Comment.Text()), formatted)
		}
	}
	if !strings.Contains(harness.ReadFile(t, filepath.Join(harness.FindRoot(t), "docs/reference/guarantees.md")), table+"\n") {
		t.Errorf("docs/reference/guarantees.md must have this table:\n%s", table)
	}
}
