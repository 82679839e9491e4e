// Package launch declares the kernels' arguments and the sizes of their work. Package kernels says what they do.
//
// Everything here is also C++: kernels/internal/genheader turns it into kernels/args.h. After a change, run `make ptx`.
package launch

import (
	"github.com/cleave-go/cleave/internal/mem"
	"github.com/cleave-go/cleave/internal/reshape"
	"github.com/cleave-go/cleave/internal/routing"
	"github.com/cleave-go/cleave/internal/scalar"
)

// In is the device address of values that a kernel only reads. Zero stands for none.
type In[T any] uint64

// Out is the device address of values that a kernel may write. Zero stands for none.
type Out[T any] uint64

// Enum holds a value of another package's enumeration in 32 bits. The header lists all the values that E has.
type Enum[E ~uint8] uint32

// The shape of the work.
const (
	TileThreads   = 512
	RowsPerThread = 8
	TileRows      = TileThreads * RowsPerThread

	// TileBlocks is how many blocks should fit a multiprocessor. That leaves a thread 8 registers a row, and at least 64.
	TileBlocks = (64 << 10) / (TileThreads * 8 * max(RowsPerThread, 8))

	// MaxDigitBits is the widest digit for which a counter for each warp fits in scatter's shared memory.
	MaxDigitBits = 10
	MaxRadix     = 1 << MaxDigitBits

	// ScatterShared is scatter's dynamic shared memory in bytes: its buffer, and its ranking. Compute capability 7.5 has
	// 64 KiB.
	ScatterShared = max(TileThreads/32*2*MaxRadix, 8*(TileRows+MaxRadix)) + 4*TileRows + 6*MaxRadix + 512

	// TreeLevels is the depth to which boundaries are searched in shared memory.
	TreeLevels = 10

	ScanItems      = 4 // that a thread loads at once
	ScanDigits     = 8 // whose counts of rows fill a sector
	ScanMaxThreads = 1024

	// LongTileBytes is the most that one block copies of a string column. A heavier tile would hold up the grid, so
	// it leaves its whole column to copy_long, which gives each warp LongChunkBytes at a time.
	LongTileBytes  = 256 << 10
	LongChunkBytes = 4 << 10

	// StrideThreads is the block size of the kernels that do not work in tiles.
	StrideThreads = 256

	// Padding is the multiple of bytes up to which every output is filled with zeros.
	Padding = mem.Alignment
)

// A fault is a word, and a call keeps the least. That of a key is a row, a key and a [Cause], from the high bits down, and so the
// first faulty key of the first faulty row. Any other is greater: a suspect in the high half of a word and a row in
// the low half, where strand s is suspect SuspectStrands + s.
const (
	FaultKeyShift  = 3
	FaultRowShift  = 17
	MaxKeys        = 1<<(FaultRowShift-FaultKeyShift) - 1 // with their fields and elements
	SuspectIDs     = 1 << (FaultRowShift - 1)
	SuspectStrands = SuspectIDs + 1
	NoFault        = 1<<64 - 1
)

// An Array is a column's values from its row 0 on. Nothing outside them is read.
type Array struct {
	Values   In[uint8]
	Size     uint64    // of Values, in bytes
	Offsets  In[uint8] // strings only; untrusted
	Width    uint32    // of a value or, for strings, of an offset
	FirstBit uint32    // where row 0 lies in the first byte of a bitmap
}

// Cause is why a row has no place.
type Cause uint32

// The causes.
const (
	CauseReference Cause = iota // an index, a view or an offset points outside its buffer
	CauseNull
	CauseBelow
	CauseAbove
	CauseUnowned // reported for key MaxKeys, so that it comes last
)

// Class says how a key's values are stored.
type Class uint32

// The classes are those of package scalar, told apart by their layouts.
const (
	ClassNull Class = iota
	ClassBit
	ClassSigned
	ClassUnsigned
	ClassFloat
	ClassFixedBytes
	ClassBytes
	ClassViewed
	ClassStruct
	ClassList
	ClassListView  // the sizes are its array's values
	ClassFixedList // the size is its array's width
)

// The kernels need these constants of package routing.
const (
	NullSalt = routing.NullSalt
	NoOwner  = routing.NoOwner
	DrawStep = routing.DrawStep
)

// An Affix is up to 4 bytes, as a little-endian number.
type Affix struct{ Bytes, Size uint32 }

// An Encoding turns a value into the bytes that are hashed.
type Encoding struct {
	Divisor        int64
	Multiplier     scalar.Int128
	Flip           uint64
	Prefix, Suffix Affix
	Form           Enum[routing.Form]
	Size           uint32
	Scale, Minutes int32
}

// A Domain is the values of a key that have a place.
type Domain struct {
	Min, Max         scalar.Int128
	Bounded, NotNull bool
}

// A Rule turns encoded keys into a bucket.
type Rule struct {
	Reciprocal    uint64 // floor((2^64-1) / the buckets)
	Function      Enum[routing.Function]
	Fold          Enum[routing.Fold]
	Reduction     Enum[routing.Reduction]
	Seed          uint32
	NullBytes     Affix
	NullHash      uint32 // that of a null, if there is one key
	NullBucket    uint32 // and where it goes
	NullPartition bool
}

// A Cell is a [routing.Cell].
type Cell struct{ Hash, List uint32 }

// A Lookup is a [routing.Lookup], for the rows of one launch. Without cells there are no hot keys.
type Lookup struct {
	Cells             In[Cell]
	Lists             In[uint32]
	Position          uint64 // of row 0 in its stream
	Multiplier, Shift uint32
}

// A Hop is a dictionary's indices, the ends of runs, or a struct that may be null, through which a row finds its value.
type Hop struct {
	Array      Array
	Validity   In[uint8]
	First      int64  // runs: the position of row 0
	Items      uint32 // the entries, or the runs
	IsRuns     bool
	IsStruct   bool
	IsUnsigned bool
}

// Boundaries is one column of a boundary table, as [routing.Table] describes it.
type Boundaries struct {
	Valid      In[uint8]
	Prefixes   In[uint64]
	Offsets    In[uint64]
	Data       In[uint8]
	DataSize   uint64
	Shared     In[uint8]
	SharedSize uint64
	Shift      uint32
	Nulls      uint32 // how many are not valid
}

// Ties are the boundaries from Begin up to End, whose first key does not tell them from a row.
type Ties struct{ Begin, End uint32 }

// A Search is how a row's first key is looked up among the boundaries.
type Search struct {
	Prefixes       In[uint64] // of the Count boundaries, from First on, in which it is not null
	Flip           uint64     // xored into every prefix to make them ascend: no bits, or all
	First, Count   uint32
	Nulls          Ties   // the others, at one end of the table
	Levels         uint32 // of a binary search of the prefixes, those in shared memory: from 1 to TreeLevels
	LevelsBelow    uint32 // and the rest
	UpperInclusive bool
}

// A Key is a key column, or a field or the element within one, and its role in a term. In a list of keys, each is
// followed by all that lie within it.
type Key struct {
	Array               Array
	Validity            In[uint8]
	Hops                In[Hop]
	Data                In[Array] // ClassViewed: the buffers
	Encoding            Encoding
	Domain              Domain
	Boundaries          Boundaries
	Storage             Class
	HopCount, DataCount uint32
	Items               uint32 // a list: the length of its child
	Parent, End, Depth  uint32 // End is where the keys within it end; at depth 0 it has no parent
	CanFail             bool   // whether any value can have a [Cause]
	Descending          bool
	NullsFirst          bool
}

// A Frame is the rows of a struct's or a list's children that a thread has yet to finish.
type Frame struct{ Row, End uint32 }

// NoSlot is xored into a slot to make its entry in [Slots]. No slot has this number, so no entry is zero.
const NoSlot = 1<<63 + 1

// Slots is a hash table of time slots, with open addressing. A null is the least int64.
type Slots struct {
	Entries    Out[uint64] // zeroed; after them comes a word that is set if a row found no room
	Mask       uint32      // their count, a power of two, less one
	MostProbes uint32
	Months     uint32 // in a slot: 1 or 12, or 0 if a key's word is its slot
}

// A Cut says how a key becomes an item of a tuple: see [routing.Term.AppendValue].
type Cut struct {
	Width             uint32 // of its truncation, or 0 for none
	IsText, IsDecimal bool
}

// Tuples is a hash table of rows whose tuples differ, with open addressing.
type Tuples struct {
	Cuts  In[Cut]     // of each key
	Cells Out[uint32] // zeroed; each becomes 1 more than the number of a row
	Rows  Out[uint32] // the same rows, in no order
	Count Out[uint32] // of those; zeroed
	Seed  uint64
	Mask  uint32 // the count of cells, a power of two, less one
	Most  uint32 // if Count passes this, the table is crowded and the ids mean nothing
}

// ItemsArgs is the argument of read_items, which reads each key of some rows that route_tuple has found no fault in.
// Without Words it sets the place of each item to 0 for a null, and otherwise to 1 more than its size. With Words it
// writes each item there, from its place on, in whole words.
type ItemsArgs struct {
	Rows     In[uint32]
	Keys     In[Key]
	Cuts     In[Cut]
	Fault    Out[uint64] // never read
	Places   Out[uint64] // by row, and then by key
	Words    Out[uint64]
	Count    uint64 // of items
	KeyCount uint32
}

// A Pass orders rows by one digit of their ids.
//
// Its counts come in planes: plane 0 counts rows, and each further one counts the bytes of a string column or, for
// [Bodies], the nulls of a column. A plane has the counts of one tile after another, each with a count for each digit.
// Scan replaces each count by the sum of that digit's counts in the tiles before.
type Pass struct {
	Digits    Out[uint16] // one for each row of each tile; rows past the end have the last digit
	RowCounts Out[uint32] // plane 0
	Counts    Out[uint64] // the other planes
	Totals    Out[uint64] // by plane and digit
	Rows      uint32
	Tiles     uint32
	Shift     uint32 // the digit is Bits bits of the id, from bit Shift up
	Bits      uint32
	Radix     uint32 // every digit is less than this
}

// RouteArgs is the argument of every route kernel. They take a block of TileThreads for each tile.
type RouteArgs struct {
	Pass     Pass        // without Digits, nothing is counted
	IDs      Out[uint32] // optional
	Fault    Out[uint64]
	Given    In[uint32] // route_given: the buckets
	Owners   In[uint32] // optional: the id of each bucket, or NoOwner
	Keys     In[Key]
	FirstKey Key        // Keys[0], which costs neither loads nor registers here
	Rule     Rule       // route_hash_* and route_rule_any
	Hot      Lookup     // likewise
	Frames   Out[Frame] // route_rule_any: one for each thread of the grid, at each depth that has keys within it
	Search   Search     // route_range_*
	Slots    Slots      // route_slot
	Tuples   Tuples     // route_tuple
	KeyCount uint32
	Buckets  uint32
	First    uint32 // route_position: the bucket of row 0
}

// Shape is the way in which a strand lies in memory.
type Shape uint32

// The shapes.
const (
	ShapeBits       Shape = iota
	ShapeFixed            // of a width above zero
	ShapeStrings          // offsets and bytes
	ShapeRowNumbers       // no input: the output is each row's number, as a uint32
)

// A Strand is one array that moves with the rows: a column's values, its validity, or a pass's own bookkeeping.
type Strand struct {
	From    Array
	Order   In[uint32] // the row of From that is at each position of the pass; without it, they are the same
	Values  Out[uint8] // the outputs are aligned to Padding. For [Bodies], each is a table of places instead
	Offsets Out[uint8]
	Shape   Shape
	Plane   uint32 // of its bytes or its nulls, if those are counted
}

// A Tally is what the kernels find out about a plane of strings.
type Tally struct {
	Bytes  uint64
	IsLong bool // left to copy_long; the host sets it for a column whose positions do not fit 32 bits
}

// Bodies are the packed bodies into which a last pass may scatter: one for each partition, and after those one that
// stands for all the empty ones, which take no room. A body has the buffers of the strands, in their order, but for a
// bitmap of nulls if it has none.
//
// Each buffer has a place in each body, which is a distance from Memory. That of a string's bytes is where they start.
// Any other is where output row 0 would lie if the partitions before were there too: in bytes, or for a bitmap in bits.
type Bodies struct {
	Memory Out[uint8]
	// Starts has a line for each plane, and one for the bytes of the bodies: their running sums, from 0.
	Starts Out[uint64]
	// Sizes has a line of Radix << Shift partitions for each plane. With one pass it is the Totals. With more it is
	// zeroed, and prepare fills it.
	Sizes              Out[uint64]
	IDs                In[uint32] // with more than one pass: the partition at each position of the last
	Partitions, Planes uint32
}

// NoPlace is that of a bitmap that a body lacks.
const NoPlace = 1 << 63

// MoveArgs is the argument of prepare, scatter and scatter_packed, which take a block of TileThreads for each tile; of
// lay_out_bodies, which takes a block of whole warps for each line of Starts; and of place_buffers and copy_long, which
// take any number of blocks of StrideThreads.
type MoveArgs struct {
	Pass        Pass
	Bodies      Bodies // optional
	Strands     In[Strand]
	Tallies     Out[Tally] // by plane
	Fault       Out[uint64]
	Origins     Out[uint32] // the input row of each output row; written only for copy_long
	Starts      Out[uint32] // optional: the first output row of each digit, and then the row count
	StrandCount uint32
}

// ScanArgs is the argument of scan, which takes blocks of whole warps: in x one for each plane, and in y one for each
// group of digits.
type ScanArgs struct {
	Pass       Pass // its Totals start with FirstPlane
	FirstPlane uint32
	Digits     uint32 // in a group: a power of two, up to ScanDigits
}

// OffsetsArgs is the argument of find_offsets, which takes any number of blocks of StrideThreads.
type OffsetsArgs struct {
	IDs        In[uint32]  // sorted
	Starts     Out[uint32] // the first row of each partition, and then the row count
	Rows       uint32
	Partitions uint32
}

// The rest is the vector operations of package reshape. Their kernels take any number of blocks of StrideThreads,
// unless they say otherwise.

// A Stair is an amount that a stretch of a vector has added.
type Stair struct {
	End    uint64
	Amount int64
}

// Ints is a vector: element i is Times what is stored at At+i, if there is Data, plus Base + i*Step, plus the amount
// of the first of any Stairs whose end is above At+i.
type Ints struct {
	Data       Out[uint8]
	Stairs     In[Stair]
	At, Len    uint64
	Base, Step int64
	Width      uint32 // 0 for a bitmap
	Times      uint32
	StairCount uint32
	IsUnsigned bool
}

// A Segment is the elements of an operation, up to End, that have an operand of their own.
type Segment struct {
	Operand Ints // from the segment's first element
	End     uint64
}

// A Guard keeps an operation from following positions that have failed a check. The checks of a call are numbered, and
// report as suspects. An operation does nothing if one numbered below its own has found a fault.
type Guard struct {
	Fault  Out[uint64] // optional if there has been no check
	Number uint32
}

// Op is what compute does for each i.
type Op uint32

// The operations are those of package reshape, and three more.
const (
	OpAdd    = Op(reshape.Add)
	OpSub    = Op(reshape.Sub)
	OpMul    = Op(reshape.Mul)
	OpMin    = Op(reshape.Min)
	OpEqual  = Op(reshape.Equal)
	OpLookup = Op(reshape.Lookup)
	OpSearch = Op(reshape.Search)
	OpPlace  = OpSearch + 1 // dst[b[i]] = a[i], unless that is 0
	OpSelect = OpSearch + 2 // a Lookup of the spans that start at b and finish at Ends, each plus its one of Shifts
	OpDigit  = OpSearch + 3 // MaxDigitBits bits of a[i], from bit b[i] up
)

// ComputeArgs is the argument of compute.
type ComputeArgs struct {
	Dst, A, B    Ints
	Ends, Shifts Ints
	Segments     In[Segment] // optional: in place of A
	Guard        Guard
	Count        uint64
	SegmentCount uint32
	Op           Op
}

// OrderArgs is the argument of check_order, which reports the Valid ones of Count rows for which A <= B <= C does not
// hold. The rows are spans, as for OpSelect.
type OrderArgs struct {
	A, B, C, Valid Ints
	Starts, Ends   Ints
	Guard          Guard
	Count          uint64
}

// SumChunk is the elements that one block sums.
const SumChunk = StrideThreads * ScanItems

// SumArgs is the argument of sum_chunks, which takes a block for each chunk. Without Dst it writes each chunk's sum to
// Chunks. With it, Chunks has the sum of the chunks before, and it writes the running sums, which stop at Most.
type SumArgs struct {
	Src, Dst Ints
	Most     uint64
	Chunks   Out[uint64]
}

// SpansArgs is the argument of copy_spans. An element is Units units of UnitSize bytes, to which Dst and the sources
// are aligned.
type SpansArgs struct {
	Dst          Out[uint8]
	Src          In[uint8]
	Sources      In[Segment] // optional: their Data, in place of Src
	Starts, Ends Ints
	Guard        Guard
	Total        uint64 // in units
	SourceCount  uint32
	Units        uint32
	UnitSize     uint32
	IsEach       bool // every span has one element
}

// SpanStretch is the units that each lane of copy_spans copies in one turn of its warp, unless IsEach.
const SpanStretch = 16

// A DataBuffer is one of those into which views point.
type DataBuffer struct {
	Bytes In[uint8]
	Size  uint64
}

// A ViewedColumn is where the rows of an operation on views, up to End, come from.
type ViewedColumn struct {
	Views                    In[uint32]
	Validity                 Ints
	End                      uint64
	FirstBuffer, BufferCount uint32
}

// ViewsArgs is the argument of measure_views and copy_views.
type ViewsArgs struct {
	Columns     In[ViewedColumn]
	Buffers     In[DataBuffer]
	Rows        Ints
	Sizes       Ints // measure_views: optional. copy_views: their running sums
	Shifts      Ints // from where a string lies in DstData to where its view points
	Guard       Guard
	DstViews    Out[uint32]
	DstData     Out[uint8]
	ColumnCount uint32
}

// A Chore is what is to be done with a stretch.
type Chore uint8

// The chores.
const (
	ChoreCopy       Chore = iota // to To, with Operand added to each number. Without From, the numbers are zeros
	ChoreCount                   // add its set bits to answer Number
	ChoreFetch                   // make its one signed number answer Number
	ChoreCheck                   // report, as suspect Number, the rows whose offsets fall or pass Operand
	ChoreCheckTight              // and a first offset other than 0, or a last other than Operand
)

// A Stretch is consecutive bits of memory. Nothing outside them is read.
type Stretch struct {
	From           In[uint8]
	To             Out[uint8]
	Bits           uint64
	Operand        uint64
	FirstChunk     uint32 // the chunks of those before it. A copy's are of its output, from an aligned word on
	Number         uint32
	FromBit, ToBit uint8 // in the first byte
	Width          uint8 // of its numbers, if it has any
	Chore          Chore
	Pads           bool // a copy: whether to fill with zeros up to a multiple of Padding
}

// StretchChunk is the bytes of a stretch that one warp takes at a time.
const StretchChunk = 4 << 10

// StretchArgs is the argument of do_stretches. Their order does not count, so none may write what another reads.
type StretchArgs struct {
	Stretches     In[Stretch]
	Answers       Out[uint64] // zeroed
	Fault         Out[uint64]
	Count, Chunks uint32
}
