package backend

// A Handle lets an engine or a partitioner, which embeds it, give our other packages what it does not show to users.
type Handle struct {
	host Host
	err  func() error
}

// NewHandle returns one for which [HostOf] gives host, and [Err] calls err.
func NewHandle(host Host, err func() error) Handle { return Handle{host, err} }

func (h Handle) open() Handle { return h }

type hasHandle interface{ open() Handle }

// HostOf returns the CPU backend of an engine or a partitioner.
func HostOf(x hasHandle) Host { return x.open().host }

// Err returns [ErrClosed] once an engine, or a partitioner or its engine, has been closed, and nil until then.
func Err(x hasHandle) error { return x.open().err() }
