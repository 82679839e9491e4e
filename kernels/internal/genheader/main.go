// Genheader prints the constants, enums and structs of a Go file as a C++ header. The header asserts every size and
// offset that Go gives them, so the two languages cannot disagree.
package main

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"log"
	"os"
	"regexp"
	"slices"
	"strings"
)

const preamble = `// Code generated from args.go by genheader. DO NOT EDIT.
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
	pointers  = map[string]string{"In": "const %s*", "Out": "%s*"}
	wordStart = regexp.MustCompile(`([a-z])([A-Z])`)
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: genheader FILE.go")
	}
	objects, err := declarations(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(preamble)
	for _, object := range objects {
		switch t := object.Type().(type) {
		case *types.Basic:
			printConstant(object.(*types.Const))
		case *types.Named:
			if _, isType := object.(*types.TypeName); !isType || pointers[object.Name()] != "" {
				continue
			}
			if s, ok := t.Underlying().(*types.Struct); ok {
				printStruct(object.Name(), s)
			} else {
				printEnum(t, objects)
			}
		}
	}
}

// declarations returns what a file without imports declares, in its order.
func declarations(path string) ([]types.Object, error) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, 0)
	if err != nil {
		return nil, err
	}
	pkg, err := new(types.Config).Check(path, files, []*ast.File{file}, nil)
	if err != nil {
		return nil, err
	}
	var objects []types.Object
	for _, name := range pkg.Scope().Names() {
		objects = append(objects, pkg.Scope().Lookup(name))
	}
	slices.SortFunc(objects, func(a, b types.Object) int { return cmp.Compare(a.Pos(), b.Pos()) })
	return objects, nil
}

// printConstant makes it unsigned, and 32 bits wide where that is enough.
func printConstant(c *types.Const) {
	fmt.Printf("constexpr %s k%s = %su;\n", cppType(c.Type()), c.Name(), c.Val())
}

func printEnum(t *types.Named, objects []types.Object) {
	fmt.Printf("\nenum %s : %s {\n", cppType(t), cppType(t.Underlying()))
	for _, object := range objects {
		if c, ok := object.(*types.Const); ok && c.Type() == t {
			fmt.Printf("  k%s = %s,\n", c.Name(), c.Val())
		}
	}
	fmt.Println("};")
}

func printStruct(name string, s *types.Struct) {
	fields := slices.Collect(s.Fields())
	fmt.Printf("\nstruct %s {\n", name)
	for _, field := range fields {
		fmt.Printf("  %s %s;\n", cppType(field.Type()), snakeCase(field.Name()))
	}
	fmt.Printf("};\nstatic_assert(sizeof(%s) == %d);\n", name, sizes.Sizeof(s))
	for i, offset := range sizes.Offsetsof(fields) {
		fmt.Printf("static_assert(offsetof(%s, %s) == %d);\n", name, snakeCase(fields[i].Name()), offset)
	}
}

func cppType(t types.Type) string {
	switch t := t.(type) {
	case *types.Basic:
		if name, ok := numbers[t.Kind()]; ok {
			return name
		}
	case *types.Named:
		if format, ok := pointers[t.Obj().Name()]; ok {
			return fmt.Sprintf(format, cppType(t.TypeArgs().At(0)))
		}
		return t.Obj().Name()
	}
	log.Fatalf("%s has no counterpart in C++", t)
	return ""
}

func snakeCase(name string) string {
	return strings.ToLower(wordStart.ReplaceAllString(name, "${1}_$2"))
}
