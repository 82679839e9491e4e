package shuffle

const MinBudget = minBudget

var ErrOptions, ErrSchema = errOptions, errSchema

func (s *Stage) Passes(in Layout) bool { return s.passes(in) }
func (s *Sampler) Exact() bool         { return s.exact() }
func (s *Sampler) Rows() int64         { return s.rows }
