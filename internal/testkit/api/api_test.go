package api

import (
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "write api.txt")

const (
	root = "../../.."
	// mostNames keeps the surface small enough to read. Members of structs and interfaces do not count.
	mostNames = 523
)

func TestTheListingIsCurrent(t *testing.T) {
	lines, path := listing(t), filepath.Join(root, "api.txt")
	if *update {
		if err := os.WriteFile(path, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	listed, names := strings.Split(strings.TrimSpace(string(text)), "\n"), 0
	for _, line := range lines {
		if !slices.Contains(listed, line) {
			t.Errorf("api.txt lacks %q; run `make api`", line)
		}
		if !strings.Contains(line, " member ") {
			names++
		}
	}
	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Errorf("%q is in api.txt, but no longer exported; run `make api`", line)
		}
	}
	t.Logf("%d exported names", names)
	if names > mostNames {
		t.Errorf("%d names are exported; the most is %d", names, mostNames)
	}
}

// listing has a line for each exported name of each public package, under any build tags.
func listing(t *testing.T) (lines []string) {
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || path == root:
			return err
		case entry.IsDir() && (slices.Contains([]string{"internal", "testdata", "build"}, entry.Name()) || entry.Name()[0] == '.'):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err == nil && file.Name.Name != "main" {
			for _, line := range exportsOf(file) {
				lines = append(lines, file.Name.Name+" "+line)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	slices.Sort(lines)
	return slices.Compact(lines)
}

// exportsOf returns lines that start with the name, so that a type's members and methods sort after it.
func exportsOf(file *ast.File) (lines []string) {
	add := func(owner string, name *ast.Ident, kind string, of ast.Expr) {
		if name.IsExported() && (owner == "" || ast.IsExported(owner)) {
			words := strings.Fields(strings.TrimPrefix(owner+"."+name.Name, ".") + " " + kind + " " + spell(of))
			lines = append(lines, strings.Join(words, " "))
		}
	}
	for _, declaration := range file.Decls {
		if f, ok := declaration.(*ast.FuncDecl); ok {
			add(receiverOf(f), f.Name, "", f.Type)
			continue
		}
		group := declaration.(*ast.GenDecl)
		for _, spec := range group.Specs {
			switch spec := spec.(type) {
			case *ast.ValueSpec:
				for _, name := range spec.Names {
					add("", name, group.Tok.String(), spec.Type)
				}
			case *ast.TypeSpec:
				add("", spec.Name, "type", spec.Type)
				for _, member := range membersOf(spec.Type) {
					for _, name := range namesOf(member) {
						add(spec.Name.Name, name, "member", member.Type)
					}
				}
			}
		}
	}
	return lines
}

func spell(e ast.Expr) string {
	switch e.(type) {
	case nil:
		return ""
	case *ast.StructType:
		return "struct"
	case *ast.InterfaceType:
		return "interface"
	default:
		return types.ExprString(e)
	}
}

func receiverOf(f *ast.FuncDecl) string {
	if f.Recv == nil {
		return ""
	}
	return strings.TrimPrefix(types.ExprString(f.Recv.List[0].Type), "*")
}

func membersOf(e ast.Expr) []*ast.Field {
	switch e := e.(type) {
	case *ast.StructType:
		return e.Fields.List
	case *ast.InterfaceType:
		return e.Methods.List
	default:
		return nil
	}
}

// namesOf names an embedded member by its type.
func namesOf(member *ast.Field) []*ast.Ident {
	if member.Names != nil {
		return member.Names
	}
	spelt := types.ExprString(member.Type)
	return []*ast.Ident{ast.NewIdent(spelt[strings.LastIndexAny(spelt, "*.")+1:])}
}
