package examples_test

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// runManual runs the commands of the shuffle page as they stand there, but on free ports and in a new folder, which it
// returns.
func runManual(t *testing.T) string {
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(must(os.ReadFile("../docs/shuffle.md"))), -1) {
		script += block[1]
	}
	var listeners []net.Listener
	script = regexp.MustCompile(`127\.0\.0\.1:\d+`).ReplaceAllStringFunc(script, func(string) string {
		listeners = append(listeners, must(net.Listen("tcp", "127.0.0.1:0")))
		return listeners[len(listeners)-1].Addr().String()
	})
	for _, listener := range listeners {
		listener.Close()
	}
	dir := t.TempDir()
	shell := exec.CommandContext(t.Context(), "sh", "-ec", strings.ReplaceAll(script, "/tmp/shuffle", dir))
	shell.Dir = ".."
	if output, err := shell.CombinedOutput(); err != nil || strings.Contains(string(output), "panic") {
		t.Fatalf("%v\n%s", err, output)
	}
	return dir
}

type row struct {
	user int64
	text string
}

// table reads all of a sample table's rows, by rank.
func table(dir, name string) (rows []row) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, name+"-?.arrow"))) {
		for r := must(ipc.NewReader(strings.NewReader(string(must(os.ReadFile(path)))))); r.Next(); {
			for i, user := range r.RecordBatch().Column(0).(*array.Int64).Int64Values() {
				rows = append(rows, row{user, r.RecordBatch().Column(1).ValueStr(i)})
			}
		}
	}
	return rows
}

// printed returns the lines of all three ranks, each of which must have done about a third of the work.
func printed(t *testing.T, dir, name string, total int) (all []string) {
	for rank := range 3 {
		lines := strings.Split(strings.TrimSpace(string(must(os.ReadFile(filepath.Join(dir, name+"-"+strconv.Itoa(rank)+".txt"))))), "\n")
		if len(lines) < total/4 {
			t.Errorf("rank %d has %d of %d lines", rank, len(lines), total)
		}
		all = append(all, lines...)
	}
	return all
}

func TestTheManualJoinsAndSorts(t *testing.T) {
	dir := runManual(t)
	orders, names := table(dir, "orders"), map[int64]string{}
	for _, user := range table(dir, "users") {
		names[user.user] = user.text
	}

	var joined []string
	for _, order := range orders {
		if name, ok := names[order.user]; ok {
			joined = append(joined, order.text+" "+name)
		}
	}
	got := printed(t, dir, "joined", len(joined))
	slices.Sort(got)
	slices.Sort(joined)
	if len(joined) == 0 || !slices.Equal(got, joined) {
		t.Errorf("the join's %d rows are not the %d of a join in one process", len(got), len(joined))
	}

	slices.SortStableFunc(orders, func(a, b row) int { return cmp.Compare(a.user, b.user) })
	var sorted []string
	for _, order := range orders {
		sorted = append(sorted, fmt.Sprint(order.user, ",", order.text))
	}
	if got := printed(t, dir, "sorted", len(sorted)); !slices.Equal(got, sorted) {
		t.Errorf("the sort's %d rows are not the %d of a stable sort in one process", len(got), len(sorted))
	}
}

func TestEachExampleIsUnder100Lines(t *testing.T) {
	for _, name := range []string{"join", "sort"} {
		if lines := strings.Count(string(must(os.ReadFile(filepath.Join(name, "main.go")))), "\n"); lines >= 100 {
			t.Errorf("%s has %d lines", name, lines)
		}
	}
}
