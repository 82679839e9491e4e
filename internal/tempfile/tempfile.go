// Package tempfile makes files that never outlive their process.
package tempfile

import (
	"errors"
	"os"
)

// Create returns a file that has no name, which the system removes when it is closed, however the process ends.
func Create(dir string) (*os.File, error) {
	f, err := os.CreateTemp(dir, ".cleave-")
	if err != nil {
		return nil, err
	}
	if err := os.Remove(f.Name()); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}
