package load

import (
	"errors"
	"fmt"
	"strings"
	"sync"

	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

var literals = struct {
	sync.Mutex
	files map[string]*literalFile
}{files: map[string]*literalFile{}}

type literalFile struct {
	stamp
	values map[string]string // the last good ones
	fault  error
}

// Literal returns the value that stands at FILE#KEY in a short file. The file
// is parsed again only when it changes, and while it is broken or missing its
// last good values are used.
func Literal(place string) (string, error) {
	cut := strings.LastIndexByte(place, '#')
	if cut < 0 {
		return "", errors.New("a secret's at must have the form FILE#KEY")
	}
	path, key := place[:cut], place[cut+1:]
	literals.Lock()
	defer literals.Unlock()
	f := literals.files[path]
	if f == nil {
		f = &literalFile{}
		literals.files[path] = f
	}
	if data, changed, err := f.refresh(path); err != nil {
		f.fault = errors.New(readProblem(path, err).String())
	} else if changed {
		f.read(path, data)
	}
	value, ok := f.values[key]
	switch {
	case ok:
		return value, nil
	case f.fault != nil:
		return "", f.fault
	}
	return "", fmt.Errorf("%s has no value at %s", path, key)
}

func (f *literalFile) read(path string, data []byte) {
	form, r := short.FormOf(path), &node.Report{File: path}
	values := short.Literals(form, node.Text(data, r), r)
	if form == 0 {
		// A setting may give these files any name.
		form = short.Tannery
		for key := range values {
			if strings.HasPrefix(key, "servers.") {
				form = short.Servers
			}
		}
	}
	switch whole := parse(path, data, reading{form: form}, nil); {
	case whole.blank:
		f.fault = errors.New(path + " is empty")
	case whole.fault == "", !r.Failed() && PackOf(path) != nil: // A pack's file is whole only with its values.
		f.values, f.fault = values, nil
	case f.values == nil && !r.Failed():
		// After a restart, what can be read beats nothing.
		f.values = values
		f.fault = errors.New(whole.fault)
	default:
		f.fault = errors.New(whole.fault)
	}
}
