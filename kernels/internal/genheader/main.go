// Genheader prints the constants, enums and structs of a Go file as a C++ header. The header asserts every size and
// offset that Go gives them, so the two languages cannot disagree. It also has the enums and structs of other packages
// that the file uses, and refuses any type that could hold a Go pointer.
package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"log"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

const preamble = `// Code generated from internal/launch by genheader. DO NOT EDIT.
// clang-format off
#pragma once

#include <stddef.h>

using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long long;
using i32 = int;
using i64 = long long;

`

var (
	sizes   = types.SizesFor("gc", "amd64")
	numbers = map[types.BasicKind]string{
		types.Bool: "bool", types.Uint8: "u8", types.Uint16: "u16", types.Uint32: "u32", types.Uint64: "u64",
		types.Int32: "i32", types.Int64: "i64", types.UntypedInt: "auto",
	}
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: genheader FILE.go")
	}
	text, err := generate(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(text)
}

func generate(path string) (string, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return "", err
	}
	config := types.Config{Importer: importer.ForCompiler(files, "gc", compiled)}
	pkg, err := config.Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		return "", err
	}
	h := header{text: preamble, declared: map[types.Type]bool{}}
	for _, object := range declarations(pkg) {
		switch t := object.Type().(type) {
		case *types.Basic: // unsigned, and 32 bits wide where that is enough
			h.printf("constexpr %s k%s = %su;\n", h.cppType(t), object.Name(), object.(*types.Const).Val())
		case *types.Named:
			if t.TypeParams() == nil {
				h.declare(t, t.Underlying())
			}
		}
	}
	return h.text, h.err
}

// compiled opens the compiler's description of a package.
func compiled(path string) (io.ReadCloser, error) {
	file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
	if err != nil {
		return nil, err
	}
	return os.Open(strings.TrimSpace(string(file)))
}

// declarations returns those of a package, in the order of its source.
func declarations(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		objects = append(objects, pkg.Scope().Lookup(name))
	}
	slices.SortStableFunc(objects, func(a, b types.Object) int { return cmp.Compare(a.Pos(), b.Pos()) })
	return objects
}

type header struct {
	text     string
	declared map[types.Type]bool
	err      error
}

func (h *header) printf(format string, args ...any) { h.text += fmt.Sprintf(format, args...) }

// cppType returns the name of a type in C++, and declares it if it has yet to be.
func (h *header) cppType(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		if name, ok := numbers[t.Kind()]; ok {
			return name
		}
	case *types.Named:
		switch t.Obj().Name() {
		case "In":
			return "const " + h.cppType(t.TypeArgs().At(0)) + "*"
		case "Out":
			return h.cppType(t.TypeArgs().At(0)) + "*"
		case "Enum":
			return h.declare(t.TypeArgs().At(0).(*types.Named), t.Underlying())
		default:
			return h.declare(t, t.Underlying())
		}
	}
	h.err = fmt.Errorf("%s has no counterpart in C++", t)
	return ""
}

// declare prints a struct or an enum that is stored as the given type, once, and returns its name.
func (h *header) declare(t *types.Named, storage types.Type) string {
	name := t.Obj().Name()
	if h.declared[t] {
		return name
	}
	h.declared[t] = true
	if s, ok := storage.(*types.Struct); ok {
		h.printStruct(name, s)
		return name
	}
	var values []string
	for _, object := range declarations(t.Obj().Pkg()) {
		if c, ok := object.(*types.Const); ok && c.Type() == t {
			values = append(values, fmt.Sprintf("  k%s = %s,\n", c.Name(), c.Val()))
		}
	}
	h.printf("\nenum %s : %s {\n%s};\n", name, h.cppType(storage), strings.Join(values, ""))
	h.printf("constexpr u32 k%sValues = %d;\n", name, len(values))
	return name
}

func (h *header) printStruct(name string, s *types.Struct) {
	var members, asserts string
	for i, offset := range sizes.Offsetsof(slices.Collect(s.Fields())) {
		member := strings.ToLower(wordStart.ReplaceAllString(s.Field(i).Name(), "${1}_$2"))
		members += fmt.Sprintf("  %s %s;\n", h.cppType(s.Field(i).Type()), member)
		asserts += fmt.Sprintf("static_assert(offsetof(%s, %s) == %d);\n", name, member, offset)
	}
	h.printf("\nstruct %s {\n%s};\nstatic_assert(sizeof(%[1]s) == %[3]d);\n%s", name, members, sizes.Sizeof(s), asserts)
}
