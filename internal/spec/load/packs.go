package load

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"strings"

	"leather/api"
	"leather/internal/spec/load/pack"
)

// PackOf returns the declaration of the pack that a directory is, or that a file lies in. It is nil if there is none.
func PackOf(path string) *api.Pack { return findPack(absolute(path)).declared }

// CheckValues returns what is wrong in giving values to a path.
func CheckValues(path string, given []pack.Value) []Problem {
	_, problems := findPack(absolute(path)).resolve(path, given)
	return problems
}

// foundPack is a pack.yaml on disk. The zero value is none.
type foundPack struct {
	dir      string
	declared *api.Pack
	problems []Problem
}

func packIn(dir string) foundPack {
	file := filepath.Join(dir, pack.FileName)
	in := include{path: file}
	data, _, err := in.read()
	if errors.Is(err, fs.ErrNotExist) {
		return foundPack{}
	}
	if err != nil {
		return foundPack{dir: dir, declared: &api.Pack{}, problems: []Problem{readProblem(file, err)}}
	}
	declared, problems := pack.Read(file, data)
	if declared == nil {
		return foundPack{}
	}
	return foundPack{dir: dir, declared: declared, problems: problems}
}

// findPack returns the pack that a directory is, or else the nearest above a file from which a scan would reach that file.
func findPack(path string) foundPack {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return packIn(path)
	}
	for below := path; below != filepath.Dir(below); below = filepath.Dir(below) {
		if strings.HasPrefix(filepath.Base(below), ".") {
			break
		}
		dir := filepath.Dir(below)
		if info, err := os.Stat(filepath.Join(dir, pack.FileName)); err != nil || info.IsDir() {
			continue
		}
		if found := packIn(dir); found.declared != nil {
			return found
		}
	}
	return foundPack{}
}

// resolve returns the values for the files at path, which are nil outside a pack.
func (p foundPack) resolve(path string, given []pack.Value) (*pack.Values, []Problem) {
	if len(p.problems) > 0 {
		return nil, p.problems
	}
	if p.declared != nil {
		return pack.Resolve(p.declared, filepath.Join(p.dir, pack.FileName), given)
	}
	if len(given) == 0 {
		return nil, nil
	}
	message := path + " takes no values, as it has no " + pack.FileName + " that declares them"
	return nil, []Problem{{File: given[0].File, Line: given[0].Line, Key: given[0].Name, Message: message}}
}

// stableValues returns the same pointer for as long as the values under a key are the same, so that no file is parsed again.
// last is what the key had when it was last a pack, or nil.
func (l *Loader) stableValues(key string, values *pack.Values) (stable, last *pack.Values) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if values == nil {
		return nil, l.values[key]
	}
	if l.values == nil {
		l.values = map[string]*pack.Values{}
	}
	if !reflect.DeepEqual(l.values[key], values) {
		l.values[key] = values
	}
	return l.values[key], l.values[key]
}

// withoutPack refuses a path that has lost its pack.yaml while a file still uses one of its values.
// Editors and git remove a file for a moment, and a script would then run with an empty ${name}.
func (r *Result) withoutPack(path string, last *pack.Values) *Result {
	for _, file := range r.Files {
		in := include{path: file}
		data, _, _ := in.read() // The scan reports a file that cannot be read.
		if name, line := last.FirstUse(string(data)); name != "" {
			message := "${" + name + "} has no value, as the " + pack.FileName + " that declared it is gone"
			return r.refuse(path, Problem{File: file, Line: line, Message: message})
		}
	}
	return r
}

// refuse turns r into the result of a path that cannot be used at all. What the path declared keeps its last good spec.
func (r *Result) refuse(path string, problems ...Problem) *Result {
	r.Problems = sorted(append(r.Problems, problems...))
	r.Objects, r.Gated = nil, nil
	r.Broken[path] = r.Errors()[0].String()
	return r
}
