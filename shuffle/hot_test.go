package shuffle_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/scheme"
	"github.com/cleave-go/cleave/shuffle"
)

func spreadOf(t testing.TB, h scheme.Hash, records ...arrow.RecordBatch) (scheme.Spread, shuffle.Forecast) {
	t.Helper()
	sampler, err := shuffle.NewSampler(records[0].Schema(), shuffle.SamplerOptions{Hash: &h})
	check(t, err)
	for _, record := range records {
		check(t, sampler.Add(record))
	}
	spread, forecast, err := sampler.Spread()
	check(t, err)
	return spread, forecast
}
