package docgen

import (
	"cmp"
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"
)

// A Declaration is a constant or a field, with its comment on one line.
type Declaration struct {
	Name, Comment string
	// Value is set for a constant that is a literal.
	Value string
}

// Constants returns those of a Go file's constants whose names have the prefix. The file is given by its path in the repository.
func Constants(t testing.TB, file, prefix string) []Declaration {
	t.Helper()
	var constants []Declaration
	for node := range ast.Preorder(parse(t, file)) {
		spec, ok := node.(*ast.ValueSpec)
		if !ok || !strings.HasPrefix(spec.Names[0].Name, prefix) || len(spec.Values) == 0 {
			continue
		}
		if literal, ok := spec.Values[0].(*ast.BasicLit); ok {
			unquoted, _ := strconv.Unquote(literal.Value) // a number stays as it is
			constants = append(constants, Declaration{spec.Names[0].Name, comment(spec.Doc, spec.Comment), cmp.Or(unquoted, literal.Value)})
		}
	}
	if len(constants) == 0 {
		t.Fatalf("%s has no constant that begins with %s", file, prefix)
	}
	return constants
}

// Fields returns the fields of a struct type in a Go file.
func Fields(t testing.TB, file, typeName string) []Declaration {
	t.Helper()
	var fields []Declaration
	for node := range ast.Preorder(parse(t, file)) {
		if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.Name == typeName {
			for _, field := range spec.Type.(*ast.StructType).Fields.List {
				for _, name := range field.Names {
					fields = append(fields, Declaration{Name: name.Name, Comment: comment(field.Doc, field.Comment)})
				}
			}
		}
	}
	if len(fields) == 0 {
		t.Fatalf("%s has no struct %s", file, typeName)
	}
	return fields
}

func parse(t testing.TB, file string) *ast.File {
	t.Helper()
	parsed, err := parser.ParseFile(token.NewFileSet(), file, Read(t, file), parser.ParseComments|parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func comment(above, beside *ast.CommentGroup) string {
	return strings.Join(strings.Fields(above.Text()+beside.Text()), " ")
}
