package governed

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const id = "3f2a9c1e-5b7d-4e08-9a41-c0ffee123456"

// A tree has files, whose content follows a space, and the verdict on paths among them: "" for a plain file.
type tree struct {
	files    []string
	verdicts map[string]string
}

var trees = map[string]tree{
	"Delta": {
		[]string{`t/_delta_log/00000000000000000000.json {"add":{"path":"moved%20in/a.parquet"}}`, "t/by-user/_cleave.json"},
		map[string]string{
			"t/a.parquet": "Delta", "t/day=1/hour=2/a.parquet": "Delta", "t/Xq/part-00000-" + id + ".c000.parquet": "Delta",
			"t/_change_data/a.parquet": "Delta", "t/_delta_log/00000000000000000010.checkpoint.parquet": "Delta",
			"t/moved in/a.parquet": "Delta", "t/by-user/part-00000.parquet": "", "t/in/a.parquet": "",
			"t/project/day=1/part-00000-" + id + ".parquet": "", "t2/a.parquet": "", "a.parquet": "",
		},
	},
	"Iceberg": {
		[]string{
			"t/metadata/00001-" + id + ".metadata.json", "u/metadata/v2.gz.metadata.json",
			"v/metadata/c" + id[1:] + ".metadata.json",
		},
		map[string]string{
			"t/data/a.parquet": "Iceberg", "t/data/0101/0110/day=1/a.parquet": "Iceberg", "t/day=1/migrated.parquet": "Iceberg",
			"u/data/a.parquet": "Iceberg", "v/data/a.parquet": "Iceberg", "t/exports/a.parquet": "",
		},
	},
	"Hudi": {
		[]string{`t/.hoodie/20240101120000000.commit {"path" : "asia/india/a.parquet"}`},
		map[string]string{
			"t/a.parquet": "Hudi", "t/2024/01/" + id + "-0_1-22-33_20240101120000000.parquet": "Hudi",
			"t/asia/india/a.parquet": "Hudi", "t/exports/a.parquet": "",
		},
	},
	"Paimon": {
		[]string{"t/schema/schema-0"},
		map[string]string{"t/bucket-0/a.parquet": "Paimon", "t/day=1/bucket-12/a.parquet": "Paimon", "t/x/a.parquet": ""},
	},
	"Lance": {
		[]string{"t/_versions/1.manifest"},
		map[string]string{"t/data/a.lance": "Lance", "t/_deletions/0-1-2.arrow": "Lance", "t/a.parquet": ""},
	},
	"a Spark stream": {
		[]string{"t/_spark_metadata/0"},
		map[string]string{"t/a.parquet": "Spark stream", "t/day=1/a.parquet": "Spark stream", "t/x/a.parquet": ""},
	},
	"DuckLake": {nil, map[string]string{"t/ducklake-" + id + "-delete.parquet": "DuckLake", "t/ducklake-export.parquet": ""}},
	"Hive": {nil, map[string]string{
		"t/base_0000005_v0000123/a": "Hive", "t/day=1/delta_0000006_0000008/a": "Hive", "t/delta_2_2/a": "Hive",
		"t/delete_delta_0000009_0000009_0000/a": "Hive", "t/base_3/6d4b_17_data.0.parq": "Hive", "t/base_12345678/000000_0": "Hive",
		"t/base_2024/a": "", "t/delta_2023_2024/a": "", "t/delta_20240101_20240101/a": "", "t/base/000000_0": "",
		"t/base_2024/000000_0": "", "t/delta_20240101_20240131/000000_0": "",
	}},
	"Databricks": {
		[]string{
			`t/_committed_1 {"added":["p-tid-1-a"],"removed":[]}`, `t/_committed_2 {"added":["p-tid-2-a"],"removed":["p-tid-1-a","old"]}`,
			"t/_started_2", "t/_started_3",
		},
		map[string]string{
			"t/p-tid-1-a": "Databricks", "t/old": "Databricks", "t/p-tid-2-b": "Databricks", "t/p-tid-3-a": "Databricks",
			"t/p-tid-2-a": "", "t/p-tid-4-a": "", "t/other": "",
		},
	},
	"Databricks, in JSON that only a lenient reader takes": {
		[]string{
			`t/_committed_1 {"removed":[],"removed":["a"]}`, `t/_committed_2 {"removed":["b","\ud83d"]}`,
			"t/_committed_3 {\"Removed\":[\"c\",\"caf\xe9\"]}",
		},
		map[string]string{"t/a": "Databricks", "t/b": "Databricks", "t/c": "Databricks", "t/d": ""},
	},
	"unfinished jobs": {nil, map[string]string{
		"t/_temporary/0/task_1/a": "not committed", "t/.spark-staging-" + id + "/day=1/a": "not committed",
		"t/.part-0-0.inprogress." + id: "not committed", "t/a._COPYING_": "not committed", "+tmp/topic/a": "not committed",
		".cleave-unfinished-0-A/part-00000.parquet": "not committed", "_temporary/mine/a": "", "t/a.inprogress.parquet": "",
	}},
	"plain folders": {
		[]string{"t/metadata/train.metadata.json", "t/schema/schema.json", "t/_versions/notes", "u/metadata", "u/schema"},
		map[string]string{"t/data/a": "", "t/metadata/a": "", "t/bucket-0/a": "", "t/a": "", "u/data/a": ""},
	},
}

func TestEachLayoutIsKnown(t *testing.T) {
	for name, l := range trees {
		root := t.TempDir()
		for _, file := range l.files {
			path, content, _ := strings.Cut(file, " ")
			path = filepath.Join(root, path)
			if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o777), os.WriteFile(path, []byte(content), 0o666)); err != nil {
				t.Fatal(err)
			}
		}
		shared := NewSurvey()
		for path, want := range l.verdicts {
			for _, s := range []*Survey{shared, NewSurvey()} {
				err := s.Check(filepath.Join(root, path))
				if errors.Is(err, Err) != (want != "") || err != nil && !strings.Contains(err.Error(), want) {
					t.Errorf("%s: %s: got %v, want %q", name, path, err, want)
				}
			}
		}
	}
}

func TestAFolderIsLookedAtOnce(t *testing.T) {
	root, s := t.TempDir(), NewSurvey()
	first := s.Check(filepath.Join(root, "day=1", "a"))
	if err := errors.Join(first, os.Mkdir(filepath.Join(root, "_delta_log"), 0o777)); err != nil {
		t.Fatal(err)
	}
	next := filepath.Join(root, "day=2", "a")
	if again, fresh := s.Check(next), NewSurvey().Check(next); again != nil || fresh == nil {
		t.Errorf("got %v from the same survey, and %v from a new one", again, fresh)
	}
}
