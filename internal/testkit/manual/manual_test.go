package manual

import (
	"go/doc"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var project = os.DirFS("../../..")

// texts returns the contents of the files that match some patterns, by name.
func texts(t *testing.T, patterns ...string) map[string]string {
	found := map[string]string{}
	for _, pattern := range patterns {
		names, err := fs.Glob(project, pattern)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s matches nothing: %v", pattern, err)
		}
		for _, name := range names {
			text, err := fs.ReadFile(project, name)
			if err != nil {
				t.Fatal(err)
			}
			found[name] = string(text)
		}
	}
	return found
}

func pages(t *testing.T) map[string]string { return texts(t, "*.md", "docs/*.md", "kernels/*.md") }

var indentation = regexp.MustCompile(`(?m)^[ \t]+`)

func unindented(code string) string { return "\n" + indentation.ReplaceAllString(code, "") }

func TestEveryGoSnippetIsPartOfAnExampleThatRuns(t *testing.T) {
	var examples []string
	for name, source := range texts(t, "example*_test.go", "*/example*_test.go", "scheme/*/example*_test.go") {
		file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ParseComments)
		if err != nil {
			t.Fatal(err)
		}
		for _, example := range doc.Examples(file) {
			if example.Output == "" {
				t.Errorf("%s: Example%s states no output, so it is never run", name, example.Name)
			}
		}
		examples = append(examples, unindented(source))
	}
	snippets := 0
	for name, page := range pages(t) {
		for _, block := range regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(page, -1) {
			snippets++
			if !slices.ContainsFunc(examples, func(source string) bool { return strings.Contains(source, unindented(block[1])) }) {
				t.Errorf("%s: no example has these lines:\n%s", name, block[1])
			}
		}
	}
	if snippets == 0 {
		t.Error("found no snippets")
	}
}

// anchorsOf returns those that GitHub gives a page's headings.
func anchorsOf(page string) (anchors []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(page, -1) {
		kept := regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading[1]), "")
		anchors = append(anchors, strings.ReplaceAll(kept, " ", "-"))
	}
	return anchors
}

func TestLinksLeadSomewhere(t *testing.T) {
	all := pages(t)
	for name, page := range all {
		prose := regexp.MustCompile("(?s)```.*?```").ReplaceAllString(page, "")
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(prose, -1) {
			target, anchor := path.Join(path.Dir(name), link[1]), link[2]
			if link[1] == "" {
				target = name
			}
			if _, err := fs.Stat(project, target); err != nil || anchor != "" && !slices.Contains(anchorsOf(all[target]), anchor) {
				t.Errorf("%s: %s leads nowhere", name, link[0])
			}
		}
	}
}
