package output

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/cleave-go/cleave/dataset/internal/input"
	"github.com/cleave-go/cleave/dataset/internal/manifest"
	"github.com/cleave-go/cleave/internal/cmdinput"
	"github.com/cleave-go/cleave/scheme"
)

var someRows = must(filepath.Abs("../../testdata/released/spark-int64"))

func splitSome(t *testing.T, dir string, partitions int, overwrite bool) error {
	in := must(input.Open(t.Context(), []string{someRows}, input.Options{}))
	defer in.Close()
	options := Options{Memory: MinMemory, Overwrite: overwrite, Report: new(cmdinput.Report)}
	_, err := Split(t.Context(), in, scheme.RoundRobin{Partitions: partitions}, dir, options)
	return err
}

// sharedACL is user::rwx, user:7:r-x, group::---, mask::r-x, other::---, as the kernel takes it.
const sharedACL = "\x02\x00\x00\x00" + "\x01\x00\x07\x00\xff\xff\xff\xff" + "\x02\x00\x05\x00\x07\x00\x00\x00" +
	"\x04\x00\x00\x00\xff\xff\xff\xff" + "\x10\x00\x05\x00\xff\xff\xff\xff" + "\x20\x00\x00\x00\xff\xff\xff\xff"

var aclNames = []string{"system.posix_acl_access", "system.posix_acl_default"}

// accessOf describes who may do what with a path.
func accessOf(path string) string {
	info := must(os.Stat(path))
	access := fmt.Sprint(info.Mode(), info.Sys().(*syscall.Stat_t).Uid, info.Sys().(*syscall.Stat_t).Gid)
	for _, name := range aclNames {
		acl := make([]byte, 100)
		size, _ := unix.Getxattr(path, name, acl)
		access += fmt.Sprintf(" %x", acl[:max(size, 0)])
	}
	return access
}

// makeShared makes a folder with as much of its own as this user and this file system allow.
func makeShared(t *testing.T, dir string) {
	check(t, os.Mkdir(dir, 0o700))
	t.Log(os.Chown(dir, 5, 6), os.Chmod(dir, 0o700|os.ModeSetgid))
	for _, name := range aclNames {
		t.Log(unix.Setxattr(dir, name, []byte(sharedACL), 0))
	}
}

func TestAnOutputFolderKeepsItsAccess(t *testing.T) {
	t.Chdir(t.TempDir())
	makeShared(t, "out")
	makeShared(t, "model")
	made, folder, file := must(os.Stat("out")), accessOf("model"), accessOf(saveBytes(t, "model/file", nil))
	wantKept := func(when string) {
		t.Helper()
		if got := accessOf("out"); got != folder {
			t.Errorf("%s the folder has %s, not %s", when, got, folder)
		}
		for _, name := range listing("out") {
			if got := accessOf(filepath.Join("out", name)); got != file {
				t.Errorf("%s %s has %s, not %s", when, name, got, file)
			}
		}
	}

	killed := must(createFolder("out", false, nil))
	saveBytes(t, filepath.Join(killed.work, "part"), nil)
	check(t, killed.lock.Close())
	wantKept("after a kill")
	check(t, borrow("out", func(string) error { wantKept("while it is borrowed"); return nil }))

	check(t, splitSome(t, "out", 2, false))
	if wantKept("after a split"); !os.SameFile(made, must(os.Stat("out"))) {
		t.Error("it is another folder")
	}
	check(t, splitSome(t, "out", 3, true))
	if wantKept("after another"); len(listing(".")) != 2 || len(listing("out")) != 4 {
		t.Errorf("there are %q and %q", listing("."), listing("out"))
	}
}

func TestAReplacementGetsNoAccessFromItsParent(t *testing.T) {
	t.Chdir(t.TempDir())
	makeShared(t, "shared")
	check(t, splitSome(t, "out", 1, false))
	check(t, os.Rename("out", "shared/out"))
	want := accessOf("shared/out")
	check(t, splitSome(t, "shared/out", 1, true))
	if got := accessOf("shared/out"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestASplitThatLostAFileIsNotCommitted(t *testing.T) {
	t.Chdir(t.TempDir())
	folder := must(createFolder("out", false, nil))
	defer folder.abandon()
	m := &manifest.Manifest{Files: []manifest.Part{{Name: "part", Bytes: 2}}}
	check(t, m.Write(folder.work))
	saveBytes(t, filepath.Join(folder.work, "part"), []byte{1})
	wantError(t, folder.commit(m), "altered part")
	if _, err := os.Stat("out"); !errors.Is(err, os.ErrNotExist) {
		t.Errorf("the folder is there: %v", err)
	}
}
