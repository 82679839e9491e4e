//go:build linux

package main

import (
	"os"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
)

// Iceberg's specification hashes 34 to 2017239379, which is bucket 3 of 16.
func TestEveryCommandTakesTerms(t *testing.T) {
	t.Chdir(t.TempDir())
	save("in", column(arrow.PrimitiveTypes.Int64, "[34]"))
	check(os.WriteFile("v1.metadata.json", []byte(`{
		"current-schema-id": 1, "default-spec-id": 1,
		"schemas": [{"schema-id": 1, "type": "struct", "fields": [{"id": 1, "name": "k", "type": "long", "required": false}]}],
		"partition-specs": [
			{"spec-id": 0, "fields": []},
			{"spec-id": 1, "fields": [{"source-id": 1, "field-id": 1000, "name": "shard", "transform": "bucket[16]"}]}
		]}`), 0o666))

	wantText(t, run(t, "cleave split in --by 'BUCKET(16, k)' --format Parquet -o a >/dev/null && ls a/*/*"), "a/k_bucket=3/part-00000.parquet")
	wantText(t, run(t, "cleave split in --iceberg v1.metadata.json -o b >/dev/null && ls b/*/*"), "b/shard=3/part-00000.arrow")
	run(t, "cleave scheme --by 'bucket(16, k)' > s.json && cleave split in --scheme s.json -o c && ls c/k_bucket=3")
	run(t, "cleave split in --by 'bucket(16, k)' --layout Flat -o d && ls d/part-00003.arrow")
	run(t, "cleave verify b --by 'bucket(16, k)' && cleave route in --by 'bucket(16, k)' -o routed")
	if got := partitions("routed"); got != "3" {
		t.Errorf("routed to %s", got)
	}
	wantFailure(t, "cleave verify a --by 'bucket(8, k)'", "was not split by bucket(8, k)")
	wantFailure(t, "cleave split in --by 'bucket(2, k)' --columns '' -o e", "--columns names no column")
	wantFailure(t, "cleave split in --hash k -n 4 --max-folders 9 -o e", "has no folders")
	wantFailure(t, "cleave split in --by k -n 4 -o e", "leave out -n")
	wantFailure(t, "cleave split in --iceberg s.json -o e", "lacks a default partition spec")
}

func TestManyFoldersNeedFewOpenFiles(t *testing.T) {
	t.Chdir(t.TempDir())
	save("in", counting(0, 1500))
	wantText(t, run(t, "ulimit -n 64; cleave split in --by 'truncate(1, k)' --memory 64MiB -o out && cleave verify out"), "1,500 files")
	wantFailure(t, "cleave split in --by 'truncate(1, k)' --max-folders 1000 -o other", "truncate(1, k)")
	wantFailure(t, "cleave split in --by 'truncate(1, k)' --max-folders 1000 -o other", "--max-folders")
}
