package load

import (
	"path/filepath"

	"leather/internal/spec/load/node"
	"leather/internal/spec/load/pack"
	"leather/internal/spec/load/short"
)

// MayDeclare reports whether a scan of a directory reads a file of this name.
func MayDeclare(path string) bool {
	_, wanted := link{path: path, search: search{forms: short.Any}}.wanted()
	return wanted
}

// Declares reports whether a scan of a directory would take a file for ours, well written or not.
func Declares(path string, data []byte) bool {
	if short.FormOf(path)&(short.Any|short.EditorServers) != 0 || filepath.Base(path) == pack.FileName {
		return true
	}
	if !MayDeclare(path) {
		return false
	}
	r := &node.Report{File: path}
	_, ours := readManifests(node.Text(data, r), false, nil, r)
	return ours
}

// Includes returns the other files that are read on behalf of a file of resources.
func Includes(path, baseDir string) (paths []string) {
	data, err := readFile(path)
	if err != nil {
		return nil
	}
	for _, in := range parse(path, data, reading{form: short.FormOf(path) & short.Any, baseDir: baseDir}, nil).includes {
		paths = append(paths, in.path)
	}
	return paths
}
