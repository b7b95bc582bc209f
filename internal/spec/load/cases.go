package load

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/api"
	"leather/internal/spec/load/node"
	"leather/internal/spec/load/short"
)

const lineAdvice = `; write each case on one line, such as {"name": "a", "input": "text", "expect": {"contains": ["word"]}}`

// include is a file that another names.
type include struct {
	path string
	stamp
}

// read returns the content if it is new. changed is also set when the file has gone.
func (in *include) read() (data []byte, changed bool, err error) {
	was := in.sum
	if info, statErr := os.Stat(in.path); statErr == nil && !info.Mode().IsRegular() {
		in.stamp = stamp{}
		err = errors.New("it is not a regular file")
	} else {
		data, _, err = in.refresh(in.path)
	}
	return data, in.sum != was, err
}

func (f *file) includesChanged() bool {
	return slices.ContainsFunc(f.includes, func(in *include) bool {
		_, changed, _ := in.read()
		return changed
	})
}

// readCases moves the cases of each casesFile into its Eval, so that nothing past the loader needs the file.
func (f *file) readCases(decls []*short.Decl, r *node.Report) {
	for _, d := range decls {
		e, ok := d.Object.(*api.Eval)
		if !ok || e.Spec.CasesFile == "" {
			continue
		}
		line, key := d.Position("spec.casesFile")
		path, data, err := f.include(e.Spec.CasesFile)
		if err != nil {
			r.Errorf(line, key, "%v", err)
			continue
		}
		own := &node.Report{File: path}
		e.Spec.Cases = append(e.Spec.Cases, parseCases(node.Text(data, own), &e.Spec, own)...)
		e.Spec.CasesFile = ""
		r.Problems = append(r.Problems, own.Problems...)
	}
}

// include reads a file from the base directory or else from beside f. It may not
// lie above both, as whoever can commit an eval could then read any file here.
func (f *file) include(name string) (path string, data []byte, err error) {
	places := slices.Compact([]string{filepath.Join(f.baseDir, name), filepath.Join(filepath.Dir(absolute(f.path)), name)})
	places = slices.DeleteFunc(places, func(p string) bool { return !filepath.IsLocal(name) && !within(f.baseDir, p) })
	if filepath.IsAbs(name) || len(places) == 0 {
		return "", nil, fmt.Errorf("must be a relative path that stays inside %s", f.baseDir)
	}
	for _, place := range places {
		in := &include{path: place}
		f.includes = append(f.includes, in)
		switch content, _, err := in.read(); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return "", nil, errors.New(readProblem(place, err).String())
		case path != "":
			return "", nil, fmt.Errorf("could mean %s or %s; rename one", path, place)
		default:
			path, data = place, content
		}
	}
	if path == "" {
		return "", nil, fmt.Errorf("there is no file %s", strings.Join(places, " or "))
	}
	return path, data, nil
}

// parseCases reads JSON Lines. The names of the inline cases are taken.
func parseCases(text string, inline *api.EvalSpec, r *node.Report) []api.Case {
	if r.Failed() {
		return nil
	}
	if whole := strings.TrimSpace(text); strings.Contains(whole, "\n") && json.Valid([]byte(whole)) {
		r.Errorf(1, "", "this is one JSON value over several lines%s", lineAdvice)
		return nil
	}
	list := node.List(1)
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || line[0] == '#' {
			continue
		}
		if doc, fault := parseLine(line); fault != "" {
			r.Errorf(i+1, "", "%s", fault)
		} else {
			list.Content = append(list.Content, node.OnLine(doc, i+1))
		}
	}
	if len(list.Content) == 0 {
		if !r.Failed() {
			r.Errorf(1, "", "the file holds no case")
		}
		return nil
	}
	// They are checked as an Eval of their own, so that each fault has its line in this file.
	name := node.Scalar("cases", 1)
	metadata := node.Map(1, node.Scalar("name", 1), name)
	spec := node.Map(1, node.Scalar(strings.ToLower(inline.Subject().Kind), 1), name, name, list)
	d := node.Decoder{Report: r}.Decode(api.KindEval, 1, metadata, spec)
	validate(d, r)
	cases := d.Object.(*api.Eval).Spec.Cases
	for i, c := range cases {
		if slices.ContainsFunc(inline.Cases, func(other api.Case) bool { return other.Name == c.Name }) {
			r.Errorf(list.Content[i].Line, "name", "a case in the eval itself is also named %q", c.Name)
		}
	}
	return cases
}

func parseLine(line string) (doc *yaml.Node, fault string) {
	r := &node.Report{}
	node.CheckJSON(line, r)
	if r.Failed() {
		return nil, r.Problems[0].Message + lineAdvice
	}
	switch docs := node.Parse(line, false, r); {
	case r.Failed() && r.Problems[0].Key != "":
		return nil, fmt.Sprintf("the key %q is set twice", r.Problems[0].Key)
	case r.Failed():
		return nil, r.Problems[0].Message
	case len(docs) != 1 || !node.IsMap(docs[0]):
		return nil, "this is no JSON object" + lineAdvice
	default:
		return docs[0], ""
	}
}
