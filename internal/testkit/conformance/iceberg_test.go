package conformance

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/internal/arrowtype"
	"github.com/cleave-go/cleave/internal/reference"
	"github.com/cleave-go/cleave/internal/testkit/vectors"
	"github.com/cleave-go/cleave/scheme"
)

func TestTuplesAreWhatIcebergsOwnCodeGives(t *testing.T) {
	type vector struct {
		Transform, Type string
		IcebergType     string `json:"iceberg_type"`
		Values, Results []any
	}
	type trial struct {
		rule           scheme.Composed
		record, wanted arrow.RecordBatch
	}
	var trials []trial
	for _, v := range thinned(vectors.Load[vector](t, "iceberg_transforms")) {
		spec := fmt.Appendf(nil, `{"fields": [{"name": "p", "source-id": 1, "transform": %q}]}`, v.Transform)
		table := fmt.Appendf(nil, `{"fields": [{"id": 1, "name": "k0", "type": %q}]}`, v.IcebergType)
		tr := trial{rule: must(scheme.ParseIceberg(spec, table))(t), record: column(t, v.Type, v.Values...)}
		result := must(tr.rule.Bind(tr.record.Schema()))(t).Fields()[0].Type
		tr.wanted = column(t, arrowtype.Name(arrowtype.Values(result)), v.Results...)
		trials = append(trials, tr)
	}
	forEach(t, func(s *subject) {
		for _, tr := range trials {
			plan := must(tr.rule.Bind(tr.record.Schema()))(s)
			for row, got := range s.tuplesOf(tr.rule, tr.record) {
				key := reference.KeyOf(plan, tr.record, row)
				alone, want := must(plan.Tuple(key...))(s), reference.Key(tr.wanted, []int{0}, row)
				if spelt(got) != spelt(want) || spelt(alone) != spelt(want) {
					s.Fatalf("%+v of %#v: got %s, and alone %s; want %s", tr.rule, key, spelt(got), spelt(alone), spelt(want))
				}
			}
		}
	})
}
