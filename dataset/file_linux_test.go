package dataset

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"

	"github.com/cleave-go/cleave/scheme"
)

func changeTime(info os.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// manyNumbers returns a record that is larger than any buffer on its way.
func manyNumbers(first int64) arrow.RecordBatch {
	values := make([]int64, 20_000)
	for i := range values {
		values[i] = first + int64(i)
	}
	return numbers(values...)
}

func TestAFileThatChangesIsAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	old := time.Unix(1e9, 0)
	for _, c := range []container{parquetFile, ipcFile, ipcStream} {
		content := must(os.ReadFile(save(t, "new", c, manyNumbers(1), manyNumbers(1))))
		other := must(os.ReadFile(save(t, "new", c, manyNumbers(2), manyNumbers(2))))
		for name, change := range map[string]func() error{
			"replaced":           func() error { return os.Rename(saveBytes(t, "new", other), "in") },
			"rewritten":          func() error { return os.WriteFile("in", other, 0) },
			"grown":              func() error { return os.Truncate("in", int64(len(content))+1) },
			"cut":                func() error { return os.Truncate("in", 100) },
			"removed":            func() error { return os.Remove("in") },
			"replaced by a pipe": func() error { return errors.Join(syscall.Mkfifo("new", 0o600), os.Rename("new", "in")) },
			"rewritten with its time kept": func() (err error) {
				for before := changeTime(must(os.Stat("in"))); err == nil && changeTime(must(os.Stat("in"))) == before; {
					err = errors.Join(os.WriteFile("in", other, 0), os.Chtimes("in", old, old)) // until the clock has moved
				}
				return err
			},
		} {
			for _, how := range []string{"between passes", "during a pass", "as standard input"} {
				if how != "between passes" && (strings.HasPrefix(name, "replaced") || name == "removed") {
					continue // what is open stays whole
				}
				check(t, os.Rename(saveBytes(t, "new", content), "in"))
				path := "in"
				check(t, os.Chtimes(path, old, old))
				if how == "as standard input" {
					asStdin(t, path)
					path = "-"
				}
				in, pending := open(t, Options{}, path), how == "during a pass"
				if !pending {
					check(t, change())
				}
				err := in.files.Each(t.Context(), func(arrow.RecordBatch) error {
					if !pending {
						return errors.New("rows were read after the change")
					}
					pending = false
					return change()
				})
				if !errors.Is(err, ErrChanged) || strings.Contains(err.Error(), "damaged") || strings.Contains(err.Error(), "IPC") {
					t.Errorf("container %d, %s %s: %v", c, name, how, err)
				}
			}
		}
	}
}

func TestABackupMayLinkToAFileThatIsBeingRead(t *testing.T) {
	t.Chdir(t.TempDir())
	for name, touch := range map[string]func() error{
		"linked":    func() error { return os.Link("linked", "backup") },
		"protected": func() error { return os.Chmod("protected", 0o400) },
	} {
		in := open(t, Options{}, save(t, name, parquetFile, numbers(1)))
		found := must(os.Stat(name))
		check(t, touch())
		for changeTime(must(os.Stat(name))) == changeTime(found) { // until the clock has moved
			check(t, os.Chown(name, -1, -1))
		}
		check(t, in.files.Each(t.Context(), func(arrow.RecordBatch) error { return nil }))
	}
}

func TestColumnsThatSwapUnderASplitAreAnError(t *testing.T) {
	t.Chdir(t.TempDir())
	table := func(first, second string) arrow.RecordBatch {
		fields := []arrow.Field{{Name: first, Type: arrow.PrimitiveTypes.Int64}, {Name: second, Type: arrow.PrimitiveTypes.Int64}}
		return array.NewRecordBatch(arrow.NewSchema(fields, nil), []arrow.Array{numbers(1).Column(0), numbers(2).Column(0)}, 1)
	}
	in := open(t, Options{}, save(t, "in", parquetFile, table("k", "v")))
	check(t, os.Rename(save(t, "new", parquetFile, table("v", "k")), "in"))
	_, err := Split(t.Context(), in, scheme.RoundRobin{Partitions: 1}, "out", SplitOptions{})
	if !errors.Is(err, ErrChanged) || len(listing(".")) != 1 {
		t.Errorf("got %v, and the files %q", err, listing("."))
	}
}

func TestAFailedReadIsNotDamage(t *testing.T) {
	t.Chdir(t.TempDir())
	for _, c := range []container{parquetFile, ipcFile, ipcStream} {
		stdin := asStdin(t, save(t, "in", c, manyNumbers(1), manyNumbers(1)))
		unreadable := must(os.OpenFile("in", os.O_WRONLY, 0))
		defer unreadable.Close()
		err := open(t, Options{}, "-").files.Each(t.Context(), func(arrow.RecordBatch) error {
			return syscall.Dup3(int(unreadable.Fd()), int(stdin.Fd()), 0)
		})
		if !errors.Is(err, syscall.EBADF) || err.Error() != "standard input: bad file descriptor" {
			t.Errorf("container %d: %v", c, err)
		}
	}
}

func TestStandardInputStartsWhereItWasLeft(t *testing.T) {
	t.Chdir(t.TempDir())
	content := append([]byte("header"), must(os.ReadFile(save(t, "in", parquetFile, numbers(1))))...)
	must(asStdin(t, saveBytes(t, "in", content)).Seek(int64(len("header")), io.SeekStart))
	wantNumbers(t, []string{"-"}, 1)
}

func TestOneProducerMayWritePipesInAnyOrder(t *testing.T) {
	t.Chdir(t.TempDir())
	a := must(os.ReadFile(save(t, "file", ipcStream, manyNumbers(1), manyNumbers(1))))
	b := must(os.ReadFile(save(t, "file", parquetFile, manyNumbers(2), manyNumbers(2))))
	want := 4 * int(manyNumbers(0).NumRows())
	check(t, errors.Join(syscall.Mkfifo("a", 0o600), syscall.Mkfifo("b", 0o600)))
	for name, produce := range map[string]func() error{
		"in turn":   func() error { return errors.Join(os.WriteFile("a", a, 0), os.WriteFile("b", b, 0)) },
		"backwards": func() error { return errors.Join(os.WriteFile("b", b, 0), os.WriteFile("a", a, 0)) },
		"interleaved": func() error {
			first := must(os.OpenFile("a", os.O_WRONLY, 0))
			_, begun := first.Write(a[:len(a)/2])
			between := os.WriteFile("b", b, 0)
			_, ended := first.Write(a[len(a)/2:])
			return errors.Join(begun, between, ended, first.Close())
		},
	} {
		produced := make(chan error, 1)
		go func() { produced <- produce() }()
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute) // in place of a hang
		defer cancel()
		in, err := Open(ctx, []string{"a", "b"}, Options{})
		check(t, err)
		defer in.Close()
		var got []int64
		check(t, in.files.Each(ctx, func(record arrow.RecordBatch) error {
			got = append(got, record.Column(0).(*array.Int64).Values()...)
			return nil
		}))
		if check(t, <-produced); len(got) != want || !slices.Equal(got[want/2-1:][:2], []int64{20_000, 2}) {
			t.Errorf("%s: the %d rows are not those of a and then b", name, len(got))
		}
	}
	wantError(t, openError(t, "a", "./a"), "only once")
}
