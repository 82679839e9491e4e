package shuffle

import "os"

const MinBudget = minBudget

var ErrOptions, ErrSchema = errOptions, errSchema

func (s *Stage) Passes(in Layout) bool { return s.passes(in) }
func (s *Sampler) Exact() bool         { return s.exact() }
func (s *Sampler) Rows() int64         { return s.rows }

// NewCollectorOn is NewCollector with a file of the test's choice for spills.
func (s *Stage) NewCollectorOn(options CollectorOptions, create func() (*os.File, error)) (*Collector, error) {
	return s.newCollector(options, create)
}
