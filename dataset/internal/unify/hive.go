package unify

import (
	"cmp"
	"slices"
)

// hiveZoneKey names the time zone to which Hive converts the INT96 timestamps of a file as it reads them.
const hiveZoneKey = "writer.time.zone"

// hive gathers the zones of the files that have INT96 timestamps.
type hive struct {
	zone     string
	from     origin // the first file that states one
	unstated bool   // some file states none
	conflict error
}

func (h *hive) add(f *file) {
	i := slices.IndexFunc(f.fields, hasInt96)
	if i < 0 {
		return
	}
	zone := valueOf(f.metadata, hiveZoneKey)
	switch {
	case zone == "":
		h.unstated = true
	case h.zone == "" || zone == h.zone || IsUTC(zone) && IsUTC(h.zone):
		h.zone, h.from = max(h.zone, zone), cmp.Or(h.from, f.origin)
	case h.conflict == nil:
		h.conflict = conflict(f.fields[i].Name, "has Hive's time zone", f.origin, zone, h.from, h.zone)
	}
}

func (h *hive) describe(m *metadata) error {
	if h.zone != "" && !h.unstated {
		m.set(hiveZoneKey, h.zone)
	}
	return h.conflict
}
