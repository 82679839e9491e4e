package main

import (
	"os"
	"path/filepath"
	"testing"
)

// So a new value of an enumeration fails here, with no CUDA toolkit, until the kernels have been told of it.
func TestTheHeaderIsCurrent(t *testing.T) {
	want, err := generate("../../../internal/launch/args.go")
	if err != nil {
		t.Fatal(err)
	}
	if got, err := os.ReadFile("../../args.h"); err != nil || string(got) != want {
		t.Errorf("kernels/args.h is stale (%v); run `make ptx`", err)
	}
}

func TestNoGoPointerCanReachTheDevice(t *testing.T) {
	for field, plain := range map[string]bool{
		"uint64": true, "*byte": false, "[]byte": false, "string": false, "uintptr": false, "[2]struct{ p *byte }": false,
	} {
		path := filepath.Join(t.TempDir(), "args.go")
		source := "package args\ntype Args struct{ Inner Inner }\ntype Inner struct{ F " + field + " }"
		if err := os.WriteFile(path, []byte(source), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := generate(path); (err == nil) != plain {
			t.Errorf("a field of type %s: got error %v", field, err)
		}
	}
}
