package governed

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/cleave-go/cleave/internal/strictjson"
)

// unfinishedFolder matches where Hadoop, Spark, Hive, Kafka Connect and cleave keep files until they commit them.
var unfinishedFolder = regexp.MustCompile(`/(_temporary/(\d+|_?attempt_[^/]*)|__magic(_job-[^/]*)?|` +
	`\.(spark-staging|hive-staging|cleave-unfinished)[^/]*|_(task_)?tmp\.-ext-\d+|\+tmp)(/|$)`)

var transactionOfFile = regexp.MustCompile(`-tid-([0-9a-z]+)-`)

var (
	errUncommitted = errors.New("its writer has not committed it; leave it out, or wait for the job to finish")
	errDatabricks  = errors.New("by the _started_ and _committed_ files beside it, Databricks has removed it or never " +
		"committed it; VACUUM the folder there, or name only the files that count")
)

// The commits of a folder say which of its files are finished.
type commits struct {
	unfinished bool
	// These are from Databricks' markers. Nearly always they allow every file, and then it is a plain folder.
	transactions, added, removed map[string]bool
}

func readCommits(dir string, names []string) *commits {
	c := &commits{unfinished: unfinishedFolder.MatchString(filepath.ToSlash(dir))}
	for _, name := range names {
		id, committed := strings.CutPrefix(name, "_committed_")
		id, started := strings.CutPrefix(id, "_started_")
		if !committed && !started {
			continue
		}
		if c.transactions == nil {
			c.transactions, c.added, c.removed = map[string]bool{}, map[string]bool{}, map[string]bool{}
		}
		c.transactions[id] = true
		var changes struct {
			Added   []string `json:"added,case:ignore"`
			Removed []string `json:"removed,case:ignore"`
		}
		text, err := os.ReadFile(filepath.Join(dir, name))
		if err != nil || strictjson.UnmarshalMetadata(text, &changes) != nil {
			continue // it has committed nothing
		}
		for _, file := range changes.Added {
			c.added[file] = true
		}
		for _, file := range changes.Removed {
			c.removed[file] = true
		}
	}
	return c
}

// check passes a file whose transaction has no markers, since those are cleaned away some time after a commit.
func (c *commits) check(name string) error {
	if c.unfinished || isBeingWritten(name) {
		return errUncommitted
	}
	id := transactionOfFile.FindStringSubmatch(name)
	if c.removed[name] || id != nil && c.transactions[id[1]] && !c.added[name] {
		return errDatabricks
	}
	return nil
}

// isBeingWritten knows the names of Flink, of Hadoop's copying, and of a route.
func isBeingWritten(name string) bool {
	return strings.HasPrefix(name, ".") && strings.Contains(name, ".inprogress") ||
		strings.HasSuffix(name, "._COPYING_") || strings.HasPrefix(name, ".cleave-unfinished-")
}
