package node

import (
	"reflect"
	"strings"

	"leather/api"
)

// Decl is a resource together with where each of its fields was written.
type Decl struct {
	Object api.Object
	// Short marks a resource from a short file.
	Short  bool
	fields map[string]field // by path, as in [api.FieldError]
}

type field struct {
	line  int
	key   string
	value reflect.Value
	// failed fields have been reported, so their absence is no further fault.
	failed bool
}

// Position returns the line of the field at path, and its key as typed. A
// field that was not written has the line of what should hold it.
func (d *Decl) Position(path string) (line int, key string) {
	for at := path; ; {
		f, written := d.fields[at]
		if written && at == path {
			return f.line, f.key
		}
		cut := strings.LastIndexAny(at, ".[")
		if !written && cut >= 0 {
			at = at[:cut]
			continue
		}
		if !written {
			f.line = d.Object.Head().Origin.Line
		}
		key = strings.TrimPrefix(path[len(at):], ".")
		if d.Short {
			key = Snake(key)
		}
		return f.line, key
	}
}

// Written reports whether the file has the field at path.
func (d *Decl) Written(path string) bool {
	_, ok := d.fields[path]
	return ok
}

// Reported says whether decoding already failed at path or above it.
func (d *Decl) Reported(path string) bool {
	for !d.fields[path].failed {
		cut := strings.LastIndexAny(path, ".[")
		if cut < 0 {
			return false
		}
		path = path[:cut]
	}
	return true
}

// Clear unsets the struct field at path, and reports whether it was written.
func (d *Decl) Clear(path string) bool {
	v := d.fields[path].value
	if v.CanSet() {
		v.SetZero()
	}
	return v.CanSet()
}

// Snake spells a manifest's key as a short file does.
func Snake(key string) string {
	if strings.ToLower(key) == key {
		return key
	}
	var b strings.Builder
	for _, r := range key {
		if 'A' <= r && r <= 'Z' {
			b.WriteByte('_')
			r += 'a' - 'A'
		}
		b.WriteRune(r)
	}
	return b.String()
}
