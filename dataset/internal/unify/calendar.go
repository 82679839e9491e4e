package unify

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/apache/arrow-go/v18/arrow"
)

const (
	sparkVersionKey = "org.apache.spark.version"
	oldDatesKey     = "org.apache.spark.legacyDateTime"
	oldInt96Key     = "org.apache.spark.legacyINT96"
	sparkZoneKey    = "org.apache.spark.timeZone"

	// The first versions of Spark to write each in today's calendar. It compares them as text.
	newDatesSince, newInt96Since = "3.0.0", "3.1.0"
)

// A Calendar says which values of a file Spark takes to be in the old calendar, which is Julian before 1582-10-15, and
// so shifts as it reads them. That changes dates before that day, and timestamps before 1900.
type Calendar struct {
	OldDates bool   // and the timestamps that are stored as INT64 and have a zone
	OldInt96 bool   // the timestamps that are stored as INT96
	Zone     string // in which it shifts timestamps; if this is empty, its own
}

// CalendarOf returns the calendar of a file that has the given metadata.
func CalendarOf(m arrow.Metadata) (c Calendar) {
	version, versioned := m.GetValue(sparkVersionKey)
	c.OldDates = versioned && (version < newDatesSince || m.FindKey(oldDatesKey) >= 0)
	c.OldInt96 = versioned && (version < newInt96Since || m.FindKey(oldInt96Key) >= 0)
	if c.OldDates || c.OldInt96 {
		c.Zone = valueOf(m, sparkZoneKey)
	}
	return c
}

// IsUTC reports whether a time zone is UTC, by the usual names that Java gives it.
func IsUTC(zone string) bool {
	return slices.Contains([]string{"UTC", "Etc/UTC", "GMT", "Etc/GMT", "Z"}, zone)
}

// calendars gathers the calendars of the files that have dated columns, and of the folders that give early dates.
type calendars struct {
	files      []datedFile
	version    string // the latest of any file
	oneStorage bool   // some INT96 timestamps become INT64
}

type datedFile struct {
	origin
	Calendar
	early Early // of a folder; that of a file is found only if it is needed
}

func (c *calendars) add(f *file) {
	c.version = max(c.version, valueOf(f.metadata, sparkVersionKey))
	if some(f.fields, IsDated) {
		c.files = append(c.files, datedFile{origin: f.origin, Calendar: CalendarOf(f.metadata)})
	}
}

// AddFolder takes in the value that a folder's name gives to a column. Spark reads that in today's calendar.
func (t *Table) AddFolder(path string, column arrow.Field, value arrow.Array) {
	early := Early{}
	early.add(column.Name, column, value)
	if len(early) > 0 {
		t.calendars.files = append(t.calendars.files, datedFile{origin: origin{path, t.files}, early: early})
	}
}

// keep sets the keys under which Spark reads every value as it does in that value's file.
func (c *calendars) keep(m *metadata, fields []arrow.Field, early EarlyFinder) (err error) {
	if c.version == "" || len(c.files) == 0 || !some(fields, IsDated) {
		return nil
	}
	calendar, version := c.files[0].Calendar, c.version
	if some(c.files, func(f datedFile) bool { return f.Calendar != calendar }) ||
		c.oneStorage && calendar.OldDates != calendar.OldInt96 {
		if calendar, err = c.needed(early); err != nil {
			return err
		}
	}
	if !calendar.OldDates && version < newDatesSince || !calendar.OldInt96 && version < newInt96Since {
		version = newInt96Since // no key undoes what an earlier version implies
	}
	m.set(sparkVersionKey, version)
	mark := func(key string, old bool, newSince string) {
		if !old {
			m.drop(key)
		} else if version >= newSince {
			m.set(key, "")
		}
	}
	mark(oldDatesKey, calendar.OldDates, newDatesSince)
	mark(oldInt96Key, calendar.OldInt96, newInt96Since)
	if calendar.Zone != "" {
		m.set(sparkZoneKey, calendar.Zone)
	}
	return nil
}

// needed returns the calendar that the early values of the files call for, if there is one.
func (c *calendars) needed(early EarlyFinder) (_ Calendar, err error) {
	dates, int96, zone := new(demand), new(demand), new(demand)
	if c.oneStorage {
		int96 = dates
	}
	for _, f := range c.files {
		columns := f.early
		if columns == nil {
			columns, err = early(f.order)
		}
		for _, d := range []dating{days, int64Instants, int96Instants} {
			column, ok := columns[d]
			if !ok || err != nil {
				continue
			}
			old, of := f.OldDates, dates
			if d == int96Instants {
				old, of = f.OldInt96, int96
			}
			calendar := "today's calendar"
			if old {
				calendar = "Spark's old calendar"
			}
			err = of.add(demand{f.origin, column, calendar, old, ""})
			if err == nil && old && d != days {
				err = zone.add(demand{f.origin, column, fmt.Sprintf("%s for the time zone %q", calendar, f.Zone), old, f.Zone})
			}
		}
		if err != nil {
			return Calendar{}, err
		}
	}
	return Calendar{dates.old, int96.old, zone.zone}, nil
}

// A demand is what the first early value of some kind needs.
type demand struct {
	origin
	column, words string
	old           bool
	zone          string
}

func (d *demand) add(next demand) error {
	*d = cmp.Or(*d, next)
	if next.words == d.words {
		return nil
	}
	earlier := fmt.Sprintf("%q has them in %s", d.column, d.words)
	c := conflict(next.column, "has early dates in", next.origin, next.words, d.origin, earlier)
	c.Cure = "have Spark rewrite the old one with datetimeRebaseModeInWrite and int96RebaseModeInWrite set to CORRECTED"
	return c
}
