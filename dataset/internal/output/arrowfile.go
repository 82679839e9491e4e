package output

import (
	"github.com/apache/arrow-go/v18/arrow"

	"github.com/cleave-go/cleave/dataset/internal/ipcfile"
)

// An arrowWriter is a [tableWriter] and a [learner]. It finds what records would add to its file by writing them nowhere.
type arrowWriter struct {
	*ipcfile.Writer
	template *ipcfile.Template
	learns   bool
	measures bool  // the file has a limit
	added    int64 // to an empty file, at most
	empty    int64
}

func (w *arrowWriter) Offer(records []arrow.RecordBatch, limit int64) (size int64, err error) {
	if w.measures {
		var alone byteCounter
		trial := w.template.NewFile(&alone)
		_, _ = learn(trial, records), trial.Write(records...) // Close repeats any error
		err = trial.Close()
		if size = w.added + int64(alone); err != nil || size > limit {
			return size, err
		}
		w.added = size - w.empty
	}
	if w.learns {
		return size, learn(w.Writer, records)
	}
	return size, w.Writer.Write(records...)
}

func (w *arrowWriter) Write(records []arrow.RecordBatch) error { return w.Writer.Write(records...) }

func learn(w *ipcfile.Writer, records []arrow.RecordBatch) error {
	for _, record := range records {
		if err := w.Learn(record); err != nil {
			return err
		}
	}
	return nil
}

type byteCounter int64

func (c *byteCounter) Write(p []byte) (int, error) {
	*c += byteCounter(len(p))
	return len(p), nil
}
