// Package local has what reading and writing both need of the local file system.
package local

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// An Error names the file in which a fault lies.
type Error struct {
	Path string
	Err  error
}

func (e *Error) Error() string { return e.Path + ": " + e.Err.Error() }

func (e *Error) Unwrap() error { return e.Err }

// At returns an [Error], which takes the place of the system's own mention of the file. It returns nil for nil.
func At(path string, err error) error {
	if e, ok := err.(*fs.PathError); ok { //nolint:errorlint // words around it would be lost
		err = e.Err
	}
	if err == nil {
		return nil
	}
	return &Error{path, err}
}

// These match paths that are valid as local ones, but are not meant so. Cleaning may have left a URL with one slash.
var (
	urlStart  = regexp.MustCompile(`^[A-Za-z][\w+.:-]+:/`)
	homeStart = regexp.MustCompile(`^~([\w.-]*/|$)`)
)

// Check fails unless a path is meant as a local one.
func Check(path string) error {
	const literal = "(put ./ before a local path that is spelled so)"
	switch {
	case strings.HasPrefix(path, "file:/"):
		return errors.New("it is a URL; give the path without file: " + literal)
	case urlStart.MatchString(path):
		return errors.New("it is a URL, and cleave uses only local files; mount the store, " +
			"or copy or pipe the data with its own tool " + literal)
	case homeStart.MatchString(path):
		return errors.New("no shell has expanded its ~; spell out the home folder, as with $HOME " + literal)
	}
	return nil
}

// RealPath returns the absolute path, without links, of something that exists.
func RealPath(path string) (string, error) {
	resolved, err := filepath.EvalSymlinks(path)
	if err != nil || filepath.IsAbs(resolved) {
		return resolved, err
	}
	here, err := os.Getwd()
	if err == nil {
		here, err = filepath.EvalSymlinks(here)
	}
	return filepath.Join(here, resolved), err
}

// WithoutPath returns the system's own error, for an [Error] to name the file.
func WithoutPath(err error) error {
	if e, ok := errors.AsType[*fs.PathError](err); ok {
		return e.Err
	}
	return err
}
