package dataset

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Stdin is the path that stands for standard input.
const Stdin = "-"

// stdinName is its path in messages. A file of that name is called "./" + stdinName.
const stdinName = "standard input"

// findFiles lists the files at paths.
func findFiles(paths []string) ([]*file, error) {
	if len(paths) == 0 {
		return nil, errors.New("no input; name a file or a folder, or - for standard input")
	}
	var files []*file
	for _, path := range paths {
		found, err := find(path, nil, folderValuesAbove(path))
		if err == nil && len(found) == 0 {
			err = &FileError{path, errors.New(`the folder has no files, apart from any that start with "_" or "."`)}
		}
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// find lists the files at one path, following links. Above are the folders that led to it.
func find(path string, above []fs.FileInfo, values []folderValue) ([]*file, error) {
	switch path {
	case Stdin:
		info, err := os.Stdin.Stat()
		return []*file{{path: stdinName, info: info}}, err
	case stdinName:
		path = "./" + path
	}
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, &FileError{path, errors.Unwrap(err)}
	case !info.IsDir():
		return []*file{{path: path, info: info, folders: values}}, nil
	case slices.ContainsFunc(above, func(folder fs.FileInfo) bool { return os.SameFile(folder, info) }):
		return nil, &FileError{path, errors.New("it links to a folder that holds it")}
	}
	if value, ok := parseFolder(filepath.Base(path)); ok {
		values = append(slices.Clip(values), value)
	} else if above == nil {
		values = nil // the table starts here
	}
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, err
	}
	var files []*file
	for _, entry := range entries {
		if isHidden(entry) {
			continue
		}
		found, err := find(filepath.Join(path, entry.Name()), append(above, info), values)
		if err != nil {
			return nil, err
		}
		files = append(files, found...)
	}
	return files, nil
}

// isHidden spares a folder such as _day=1, as Spark does.
func isHidden(entry fs.DirEntry) bool {
	name := entry.Name()
	_, isColumn := parseFolder(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "_") && (!isColumn || !entry.IsDir())
}
