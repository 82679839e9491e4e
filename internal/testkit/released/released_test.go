package released

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/cleave-go/cleave"
	"github.com/cleave-go/cleave/batch"
	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/scheme/placement"
	"github.com/cleave-go/cleave/shuffle"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func stored(name string) []byte { return must(os.ReadFile(filepath.Join("testdata", name))) }

// table returns the rows from which all the files were made.
func table() arrow.RecordBatch {
	return must(must(ipc.NewReader(bytes.NewReader(stored("table.arrows")))).Read())
}

func TestSchemesKeepTheirFingerprintsAndPlacements(t *testing.T) {
	record, lines := table(), slices.Collect(strings.Lines(string(stored("placements.tsv"))))
	if schemes := must(os.ReadDir("testdata/schemes")); len(lines) != len(schemes) || len(lines) == 0 {
		t.Fatalf("%d placements for %d schemes", len(lines), len(schemes))
	}
	for _, want := range lines {
		name, _, _ := strings.Cut(want, "\t")
		p := must(cleave.New(must(scheme.Parse(stored("schemes/"+name))), record.Schema()))
		ids := must(p.Route(t.Context(), record))
		var labels []string
		for _, id := range ids.Values() {
			labels = append(labels, p.Plan().Label(int(id), ids.Slots).String())
		}
		if got := fmt.Sprintf("%s\t%s\t%s\n", name, p.Plan().Fingerprint(), strings.Join(labels, " ")); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
}

func TestAPackedBatchOpens(t *testing.T) {
	packed := &batch.Packed{Header: stored("table.header"), Body: memory.NewBufferBytes(stored("table.body"))}
	got, want := must(must(cleave.Default().Unpack(t.Context(), packed)).Record()), table()
	if !array.RecordEqual(got, want) || !got.Schema().Equal(want.Schema()) ||
		!got.Schema().Metadata().Equal(want.Schema().Metadata()) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func storedRange() scheme.Range {
	return must(scheme.Parse(stored("schemes/range.json"))).(scheme.Range)
}

func TestASampleGivesItsRange(t *testing.T) {
	sampler := must(shuffle.ParseSampler(stored("sample.bin"), table().Schema()))
	if got, _ := sampler.Range(); !got.BoundariesAlignedWith(storedRange()) {
		t.Errorf("its rows give %s", must(json.Marshal(got)))
	}
	if !bytes.Equal(must(sampler.MarshalBinary()), stored("sample.bin")) {
		t.Error("it is not stored again as it was")
	}
}

func TestALayoutIsThatOfItsStage(t *testing.T) {
	var layout shuffle.Layout
	must(0, json.Unmarshal(stored("layout.json"), &layout))
	if !layout.CoPartitionedWith(must(shuffle.New(storedRange(), table().Schema(), shuffle.Options{})).Layout()) {
		t.Errorf("got %+v", layout)
	}
}

func TestAMappingKeepsItsOwners(t *testing.T) {
	var mapping placement.Mapping
	must(0, json.Unmarshal(stored("mapping.json"), &mapping))
	if want := must(placement.New([]placement.Worker{7, 7, 7, 7, 9, 9, 9, 12, 12, 12})); !reflect.DeepEqual(mapping, want) {
		t.Errorf("got %+v", mapping)
	}
}
