package mcp

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/agnivade/levenshtein"

	"leather/api"
	"leather/internal/base/textx"
)

// DefaultShellTools is the file that shell-mcp reads if it is given none.
const DefaultShellTools = "~/.leather/shell-tools.json"

// MaxShellToolsMiB is the size of the largest shell-tools.json.
const MaxShellToolsMiB = 4

const maxShellFileBytes = MaxShellToolsMiB << 20

// shellFile is shell-tools.json.
type shellFile struct {
	OutputCapBytes int         `json:"output_cap_bytes" default:"4000" doc:"The cap of the tools that give none."`
	Tools          []shellTool `json:"tools" doc:"The commands to offer."`
}

type shellTool struct {
	Name           string            `json:"name" required:"true" doc:"Lower-case letters, digits and _, starting with a letter."`
	Description    string            `json:"description" required:"true" doc:"What the model is told of the tool."`
	Command        string            `json:"command" required:"true" doc:"The program to run."`
	Args           []string          `json:"args" doc:"Its arguments. {{key}} is an argument of the call or its default, and {{env.NAME}} a variable. Other placeholders stay."`
	Required       []string          `json:"required" doc:"Arguments that must be given, unless they have a default."`
	Defaults       map[string]string `json:"defaults" doc:"Values by argument."`
	Patterns       map[string]string `json:"patterns" doc:"RE2 by argument, not anchored. An absent argument is tested as empty."`
	Optional       bool              `json:"optional" doc:"A missing executable gives a note instead of an error."`
	TimeoutSeconds float64           `json:"timeout_seconds" default:"30" doc:"After this long, the command's whole process group is killed."`
	OutputCapBytes int               `json:"output_cap_bytes" doc:"Longer output is cut at a line and ends in [output capped]. Default: the file's."`

	compiled map[string]*regexp.Regexp
}

// ShellFields lists the keys of a shell-tools.json.
func ShellFields() []api.Field { return api.Fields(reflect.TypeFor[shellFile]()) }

// ShellProblem is a fault in a shell-tools.json.
type ShellProblem struct {
	Line    int
	Message string
	// Fatal says that shell-mcp does not start on the file. Of other faults it only warns.
	Fatal bool
}

// CheckShellTools returns every fault in the text of a shell-tools.json, in order.
func CheckShellTools(data []byte) []ShellProblem {
	_, problems := parseShellFile(data)
	return problems
}

// shellChecker collects the problems of one file.
type shellChecker struct {
	breaks   []int64          // where each line ends
	offsets  map[string]int64 // by path, such as /tools/0/name
	problems []ShellProblem
}

// parseShellFile returns no file if the problems leave nothing safe to serve.
// A misspelt key or an unconventional name is not such a problem.
func parseShellFile(data []byte) (*shellFile, []ShellProblem) {
	if len(data) > maxShellFileBytes {
		return nil, []ShellProblem{{1, fmt.Sprintf("the file is larger than the limit of %d MiB", MaxShellToolsMiB), true}}
	}
	data = textx.Decode(data)
	c := &shellChecker{offsets: map[string]int64{}}
	for i, b := range data {
		if b == '\n' {
			c.breaks = append(c.breaks, int64(i))
		}
	}
	var file shellFile
	if err := json.Unmarshal(data, &file); err != nil {
		c.decodeError(err)
		c.problems[0].Fatal = true
		return nil, c.problems
	}
	if !utf8.Valid(data) {
		c.add(int64(bytes.IndexRune(data, utf8.RuneError)), "this is not UTF-8 text; save the file as UTF-8")
	}
	c.index(json.NewDecoder(bytes.NewReader(data)), "", reflect.TypeFor[shellFile]())
	if file.OutputCapBytes < 0 {
		c.fail("/output_cap_bytes", "output_cap_bytes cannot be negative")
	}
	seen := map[string]bool{}
	for i := range file.Tools {
		t := &file.Tools[i]
		path := fmt.Sprintf("/tools/%d", i)
		if seen[t.Name] && t.Name != "" {
			c.warn(path+"/name", "tool %q is defined twice", t.Name)
		}
		seen[t.Name] = true
		c.checkTool(t, path)
	}
	slices.SortStableFunc(c.problems, func(a, b ShellProblem) int { return a.Line - b.Line })
	if slices.ContainsFunc(c.problems, func(p ShellProblem) bool { return p.Fatal }) {
		return nil, c.problems
	}
	return &file, c.problems
}

var shellToolName = regexp.MustCompile(`^[a-z][a-z0-9_]*$`)

func (c *shellChecker) checkTool(t *shellTool, path string) {
	if t.Name == "" {
		c.fail(path, "a tool needs a name")
	} else if !shellToolName.MatchString(t.Name) {
		c.warn(path+"/name", "name %q must be lower-case letters, digits and _, starting with a letter", t.Name)
	}
	if t.Description == "" {
		c.warn(path, "tool %q needs a description", t.Name)
	}
	if t.Command == "" {
		c.fail(path, "tool %q needs a command", t.Name)
	}
	if t.TimeoutSeconds < 0 {
		c.fail(path+"/timeout_seconds", "timeout_seconds cannot be negative")
	}
	if t.OutputCapBytes < 0 {
		c.fail(path+"/output_cap_bytes", "output_cap_bytes cannot be negative")
	}
	t.compiled = map[string]*regexp.Regexp{}
	for _, name := range slices.Sorted(maps.Keys(t.Patterns)) {
		re, err := regexp.Compile(t.Patterns[name])
		if err != nil {
			c.fail(path+"/patterns/"+name, "tool %q: pattern for %q: %v", t.Name, name, err)
		}
		t.compiled[name] = re
	}
	c.checkPlaceholders(t, path)
}

// checkPlaceholders finds the misspelt arguments. Any other placeholder may be the command's own, as docker's {{.Names}} is.
func (c *shellChecker) checkPlaceholders(t *shellTool, path string) {
	declared := slices.Sorted(maps.Keys(t.schema().Properties))
	for i, arg := range t.Args {
		for _, m := range shellPlaceholder.FindAllStringSubmatch(arg, -1) {
			if slices.Contains(declared, m[1]) || strings.ContainsAny(m[1], ".:") {
				continue
			}
			if suggestion := textx.Suggest(strings.TrimSpace(m[1]), declared); suggestion != "" {
				c.warn(fmt.Sprintf("%s/args/%d", path, i), "tool %q: %s is none of its arguments%s", t.Name, m[0], suggestion)
			}
		}
	}
}

func (c *shellChecker) decodeError(err error) {
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		want := map[reflect.Kind]string{
			reflect.String: "a string", reflect.Int: "a whole number", reflect.Float64: "a number", reflect.Bool: "true or false",
			reflect.Slice: "a list", reflect.Map: "an object", reflect.Struct: "an object",
		}[wrong.Type.Kind()]
		c.add(wrong.Offset, strings.TrimPrefix(fmt.Sprintf("%s: found %s where %s belongs", wrong.Field, wrong.Value, want), ": "))
		return
	}
	var offset int64
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		offset = syntax.Offset - 1
	}
	c.add(offset, "not valid JSON: "+err.Error())
}

// index notes where each value stands, and reports unknown keys. The value is
// valid JSON that fits t; t is nil under an unknown key.
func (c *shellChecker) index(dec *json.Decoder, path string, t reflect.Type) {
	if t == nil {
		_ = dec.Decode(new(json.RawMessage))
		return
	}
	open, _ := dec.Token()
	c.offsets[path] = dec.InputOffset()
	if _, nested := open.(json.Delim); !nested {
		return
	}
	for i := 0; dec.More(); i++ {
		var key json.Token = i
		if open == json.Delim('{') {
			key, _ = dec.Token()
		}
		inner := fmt.Sprint(path, "/", key)
		if t.Kind() == reflect.Struct {
			c.index(dec, inner, c.fieldType(t, fmt.Sprint(key), dec.InputOffset()))
		} else {
			c.index(dec, inner, t.Elem())
		}
	}
	_, _ = dec.Token()
}

func (c *shellChecker) fieldType(t reflect.Type, key string, offset int64) reflect.Type {
	distance := func(f api.Field) int {
		if strings.HasPrefix(f.Key, key+"_") {
			return 1
		}
		return levenshtein.ComputeDistance(f.Key, key)
	}
	nearest := slices.MinFunc(api.Fields(t), func(a, b api.Field) int { return distance(a) - distance(b) })
	if nearest.Key == key {
		return nearest.Type
	}
	c.add(offset, fmt.Sprintf("unknown key %q; did you mean %q?", key, nearest.Key))
	return nil
}

func (c *shellChecker) add(offset int64, message string) {
	above, _ := slices.BinarySearch(c.breaks, offset)
	c.problems = append(c.problems, ShellProblem{Line: 1 + above, Message: message})
}

func (c *shellChecker) warn(path, format string, args ...any) {
	c.add(c.offsets[path], fmt.Sprintf(format, args...))
}

func (c *shellChecker) fail(path, format string, args ...any) {
	c.warn(path, format, args...)
	c.problems[len(c.problems)-1].Fatal = true
}
