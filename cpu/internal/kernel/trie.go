package kernel

import (
	"cmp"
	"slices"
)

// A trie ranks a string at a cost that does not grow with the bytes that the values share.
//
// A node reads one byte, the first at which its values differ, and takes those before on trust. That leads a string to
// a value with which it shares as many bytes as with any. Where and how the two part then decides its rank.
type trie struct {
	// Each column has, for every node, what its bytes add to a cursor there. For a value that is nothing.
	steps   []cursor
	columns [byteValues]uint32 // for each byte, where node 0 lies in its column
	root    cursor
	depth   int // the steps in which most strings reach a value

	padded []byte    // each value, and at least one zero to make up whole chunks
	starts []uint32  // of each value in padded, and the end of the last
	ranks  []parting // for each byte of padded
	reach  int       // the longest padded value, and so how far from a string's start assembly may read
}

// A cursor is a node, and in its low half the position that the node reads. Values are nodes from 0 up, and read
// position 0. The others count down from -1.
type cursor = int64

func cursorAt(node, position int) cursor { return int64(node)<<32 | int64(position) }

// A parting has the ranks of the strings that agree with a padded value up to some byte, by what they do there. Assembly indexes
// it by two comparisons, of which the second means nothing for a string that has ended.
type parting = [4]uint32

const (
	endsAbove = iota
	endsBelow
	goesAbove
	goesBelow
)

const (
	byteValues = 256
	chunk      = 64 // bytes, which assembly compares at once
	// maxWords bounds the steps and the ranks at 16 MiB each, which is enough for 2^14 values of a chunk each.
	maxWords = 1 << 22
)

// newTrie returns nil if there are no values, or too many.
func newTrie(values [][]byte) *trie {
	t := &trie{starts: make([]uint32, 1, len(values)+1)}
	size := 0
	for _, value := range values {
		length := len(value)/chunk*chunk + chunk
		size += length
		if size > maxWords/len(parting{}) {
			return nil
		}
		t.starts, t.reach = append(t.starts, uint32(size)), max(t.reach, length)
	}
	if len(values) == 0 || !t.setSteps(values) {
		return nil
	}
	t.padded, t.ranks = make([]byte, size), make([]parting, size)
	for i, value := range values {
		copy(t.padded[t.starts[i]:], value)
	}
	t.setRanks(values)
	return t
}

func sharedBytes(a, b []byte) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// setRanks puts a string beside the value from which it parts, and beyond the neighbours that go on as that one does.
func (t *trie) setRanks(values [][]byte) {
	of := func(i int) []parting { return t.ranks[t.starts[i]:t.starts[i+1]] }
	for i, value := range values {
		shared := -1
		if i > 0 {
			shared = sharedBytes(values[i-1], value)
		}
		for at := range of(i) {
			below, above := rank(i, false), rank(i+1, false)
			ends := rank(i, at == len(value))
			switch {
			case at < shared:
				ends, below = of(i - 1)[at][endsBelow], of(i - 1)[at][goesBelow]
			case at == shared:
				ends = of(i - 1)[at][endsBelow]
			case at > len(value):
				ends = above
			}
			of(i)[at] = parting{endsAbove: ends, endsBelow: ends, goesAbove: above, goesBelow: below}
		}
	}
	for i := len(values) - 2; i >= 0; i-- {
		for at := range sharedBytes(values[i], values[i+1]) {
			of(i)[at][goesAbove] = of(i + 1)[at][goesAbove]
		}
	}
}

// setSteps reports whether they are few enough. Only a byte by which some node parts values gets a column of its
// own. Any other shares that of the one below it, and so leads to a neighbour of where its string belongs.
func (t *trie) setSteps(values [][]byte) bool {
	g := grower{values: values}
	t.root = g.grow(0, len(values), 0)
	slices.Sort(g.depths)
	t.depth = g.depths[len(g.depths)*7/8]

	alphabet, nodes := []byte{0}, len(values)+len(g.nodes)
	for b := 1; b < byteValues; b++ {
		if g.parts[b] {
			alphabet = append(alphabet, byte(b))
		}
	}
	if nodes > maxWords/2/len(alphabet) {
		return false
	}
	t.steps = make([]cursor, nodes*len(alphabet))
	for i, b := range alphabet {
		column := i*nodes + len(g.nodes)
		for above := int(b); above < byteValues; above++ {
			t.columns[above] = uint32(column)
		}
		for k, n := range g.nodes {
			t.steps[column-1-k] = n.follow(b) - cursorAt(-1-k, n.position)
		}
	}
	return true
}

// A node parts its values by the byte at one position.
type node struct {
	position int
	children []child
}

// A child is the values, from first to last, that have one byte there.
type child struct {
	byte
	first, last int
	node        cursor
}

// follow returns where a byte leads: to its child, or else to the value beside where that would be.
func (n node) follow(b byte) cursor {
	switch i, found := slices.BinarySearchFunc(n.children, b, func(c child, b byte) int { return cmp.Compare(c.byte, b) }); {
	case found:
		return n.children[i].node
	case i == 0:
		return cursorAt(n.children[0].first, 0)
	default:
		return cursorAt(n.children[i-1].last, 0)
	}
}

type grower struct {
	values [][]byte
	nodes  []node
	depths []int // of the values
	parts  [byteValues]bool
}

// grow returns the node for the values from low up to high. One with which the others all start needs no way to it,
// since their ranks allow for it.
func (g *grower) grow(low, high, depth int) cursor {
	if high-low == 1 {
		g.depths = append(g.depths, depth)
		return cursorAt(low, 0)
	}
	n := node{position: sharedBytes(g.values[low], g.values[high-1])}
	if n.position == len(g.values[low]) {
		return g.grow(low+1, high, depth)
	}
	for next := low; low < high; low = next {
		b := g.values[low][n.position]
		for next < high && g.values[next][n.position] == b {
			next++
		}
		g.parts[b] = true
		n.children = append(n.children, child{b, low, next - 1, g.grow(low, next, depth+1)})
	}
	g.nodes = append(g.nodes, n)
	return cursorAt(-len(g.nodes), n.position)
}

func (t *trie) rank(s []byte) uint32 {
	c := t.root
	for c < 0 {
		var b byte // any will do past the string's end
		if position := int(uint32(c)); position < len(s) {
			b = s[position]
		}
		c += t.steps[t.columns[b]+uint32(c>>32)]
	}
	node := c >> 32
	value := t.padded[t.starts[node]:t.starts[node+1]]
	at := sharedBytes(s, value[:len(value)-1])
	switch ranks := &t.ranks[int(t.starts[node])+at]; {
	case at == len(s):
		return ranks[endsBelow]
	case s[at] < value[at]:
		return ranks[goesBelow]
	default:
		return ranks[goesAbove]
	}
}
