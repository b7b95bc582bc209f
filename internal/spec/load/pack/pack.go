// Package pack reads what a pack declares and the values that it is given, and fills those into its parsed files.
package pack

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/spec/load/node"
)

// FileName is the file that makes its directory a pack.
const FileName = "pack.yaml"

// NoCredential is the fault of a value that spells out a credential.
const NoCredential = "a value cannot be a credential, which would be stored; give {{env:NAME}} in its place"

const namePattern = `[A-Za-z_][\w-]*`

var validName = regexp.MustCompile(`^` + namePattern + `$`)

// Read parses a pack.yaml. The pack is nil, with no problem, if the file holds manifests or is another program's.
func Read(file string, data []byte) (*api.Pack, []node.Problem) {
	r := &node.Report{File: file}
	doc := onlyDocument(data, r)
	if isForeign(doc) {
		return nil, nil
	}
	var declared api.Pack
	if r.Failed() {
		return &declared, r.Problems
	}
	node.Decoder{Report: r}.DecodeInto(doc, &declared)
	for key := range node.Pairs(node.Get(doc, "values")) {
		fallback := declared.Values[key.Value].Default
		if !validName.MatchString(key.Value) {
			r.Errorf(key.Line, key.Value, "a value's name is letters, digits, _ and -, and starts with a letter or _")
		} else if fallback != nil && secret.IsLiteral(key.Value, *fallback) {
			r.Errorf(key.Line, key.Value, NoCredential)
		}
	}
	return &declared, r.Problems
}

// onlyDocument returns the first document of a file, which is an empty map if there is none.
func onlyDocument(data []byte, r *node.Report) *yaml.Node {
	text := node.Text(data, r)
	if r.Failed() {
		return node.Map(1)
	}
	docs := node.Parse(text, false, r)
	if len(docs) == 0 {
		return node.Map(1)
	}
	if len(docs) > 1 {
		r.Errorf(docs[1].Line, "", "a second document starts here; remove the --- line above it")
	}
	return docs[0]
}

// isForeign reports whether a document has a key that is not ours, and nothing like values.
func isForeign(doc *yaml.Node) bool {
	if node.IsList(doc) {
		return slices.ContainsFunc(doc.Content, isForeign)
	}
	foreign := false
	for key := range node.Pairs(doc) {
		if textx.Suggest(key.Value, []string{"values"}) != "" {
			return false
		}
		foreign = foreign || textx.Suggest(key.Value, []string{"description"}) == ""
	}
	return foreign
}

// Value is one that is given to a pack.
type Value struct {
	Name, Text string
	// File and Line say where it was given. The file may be a flag, such as --set.
	File string
	Line int
}

// ReadValues parses a file that maps names to values.
func ReadValues(file string, data []byte) ([]Value, []node.Problem) {
	r := &node.Report{File: file}
	doc := onlyDocument(data, r)
	if !node.IsMap(doc) {
		r.Errorf(doc.Line, "", "expected lines of the form name: value")
	}
	var values []Value
	for key, value := range node.Pairs(doc) {
		switch {
		case value.Kind == yaml.ScalarNode:
			values = append(values, Value{Name: key.Value, Text: node.String(value), File: file, Line: key.Line})
		case key.Value == "values":
			r.Errorf(key.Line, key.Value, "is not needed here; write each name: value at the start of a line")
		default:
			r.Errorf(key.Line, key.Value, "must be a single value, not a list or a map; put text that looks like one in quotes")
		}
	}
	return values, r.Problems
}

// Values are those of one use of a pack. Nil stands for files outside any pack, in which nothing is filled in.
type Values struct {
	declared map[string]api.PackValue
	// known holds those that are given or have a default.
	known map[string]string
}

// Resolve lays the given values, of which the later win, over the defaults of the pack.yaml in file.
func Resolve(declared *api.Pack, file string, given []Value) (*Values, []node.Problem) {
	v := &Values{declared: declared.Values, known: map[string]string{}}
	for name, value := range declared.Values {
		if value.Default != nil {
			v.known[name] = *value.Default
		}
	}
	var problems []node.Problem
	for _, value := range given {
		problem := node.Problem{File: value.File, Line: value.Line, Key: value.Name}
		switch _, ok := v.declared[value.Name]; {
		case !ok:
			problem.Message = fmt.Sprintf("%s declares no such value%s", file, v.suggest(value.Name))
		case secret.IsLiteral(value.Name, value.Text):
			problem.Message = NoCredential
		default:
			v.known[value.Name] = value.Text
			continue
		}
		problems = append(problems, problem)
	}
	return v, problems
}

func (v *Values) suggest(name string) string {
	names := slices.Sorted(maps.Keys(v.declared))
	if hint := textx.Suggest(name, names); hint != "" || len(names) == 0 {
		return hint
	}
	return "; it has " + strings.Join(names, ", ")
}
