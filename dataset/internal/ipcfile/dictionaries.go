package ipcfile

// dictionaries know where the entries of each dictionary are: with the decoder, or on disk.
type dictionaries struct {
	byID    map[int64]*dictionary
	byField []*dictionary // of the fields that lie within no other dictionary, depth first
	held    int64         // the bytes of all that the decoder has
	onDisk  int           // how many have entries there
}

// A dictionary has the entries that the decoder holds, and then any that are on disk.
type dictionary struct {
	whole             bool  // it cannot be thinned: it has an order, or it holds or lies within another dictionary
	held, heldEntries int64 // in bytes, and their number
	onDisk            []contents
}

// of returns the dictionary that has an id.
func (all *dictionaries) of(id int64) *dictionary {
	if all.byID[id] == nil {
		all.byID[id] = new(dictionary)
	}
	return all.byID[id]
}

// declare notes how a field is encoded. Outer is the dictionary within whose entries the field lies, or nil.
func (all *dictionaries) declare(encoding table, outer *dictionary) *dictionary {
	d := all.of(encoding.number(encodingID, 8))
	d.whole = d.whole || encoding.number(encodingIsOrdered, 1) != 0
	if outer == nil {
		all.byField = append(all.byField, d)
	} else {
		d.whole, outer.whole = true, true
	}
	return d
}

// room returns the bytes that new entries of a dictionary may take in memory. All dictionaries together get a quarter
// of the total, in which those that are replaced or added to count twice for a moment. A small one always fits.
func (all *dictionaries) room(d *dictionary, isDelta bool, total int64) int64 {
	left, small := total/4-all.held, total/128
	switch {
	case !isDelta:
		return max(left, small)
	case d.onDisk != nil:
		return -1
	default:
		return max((left-d.held)/2, small-d.held)
	}
}

// forget notes that a dictionary is being replaced.
func (all *dictionaries) forget(d *dictionary) {
	if d.onDisk != nil {
		all.onDisk--
	}
	all.held -= d.held
	*d = dictionary{whole: d.whole}
}
