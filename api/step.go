package api

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// What a [Step] can do.
const (
	ActionAgent = "agent"
	ActionRun   = "run"
	ActionHTTP  = "http"
	ActionTool  = "tool"
	ActionSet   = "set"
)

// OnErrorContinue is the onError of a step whose failure does not end the run.
const OnErrorContinue = "continue"

// MaxConcurrency is the most elements of a forEach that run at once.
const MaxConcurrency = 64

// Step is one thing that a Curing or a Lifecycle does. It has exactly one of agent, run, http, tool and set.
type Step struct {
	Name        string            `json:"name,omitempty" doc:"What later steps and outputs call its result, as in steps.NAME."`
	Agent       string            `json:"agent,omitempty" refers:"Agent" doc:"Run this Agent on the step's input."`
	Run         Command           `json:"run,omitzero" doc:"Run a program with its arguments, or a string with sh -c. The input is stdin, and stdout is the result."`
	HTTP        *Request          `json:"http,omitempty" doc:"Send a request. The reply's body is the result."`
	Tool        string            `json:"tool,omitempty" refers:"Tool" doc:"Call this tool, with no model."`
	Args        JSONTemplate      `json:"args,omitempty" doc:"tool: its arguments."`
	Set         map[string]string `json:"set,omitempty" doc:"Compute a map, with an expression for each name."`
	Input       string            `json:"input,omitempty" doc:"A template. Default: the element of a forEach, else the result of the last step that ran, else the item."`
	When        string            `json:"when,omitempty" doc:"An expression. If it is false, the step is skipped. One that reads each skips single elements."`
	ForEach     string            `json:"forEach,omitempty" doc:"An expression that gives a list. The step runs for each element, and its result is the list of results."`
	Concurrency int               `json:"concurrency,omitempty" doc:"How many elements run at once. Default: 1."`
	Approve     bool              `json:"approve,omitempty" doc:"Park until a person has approved exactly what will be sent or run."`
	Timeout     Duration          `json:"timeout,omitempty" doc:"Bounds the step, or each element. Default: 5m, and for an agent its own."`
	OnError     string            `json:"onError,omitempty" enum:"fail|continue" doc:"With continue, a failure is the result {error: WHY}, and the run goes on. Default: fail."`
}

// Command is a script for sh -c, or a program with its arguments. It is written as a string or as a list.
type Command struct {
	Script string
	Args   []string
}

// IsZero reports whether it holds neither.
func (cmd Command) IsZero() bool { return cmd.Script == "" && len(cmd.Args) == 0 }

// String returns the command on one line, for a person to read.
func (cmd Command) String() string { return cmd.Script + strings.Join(cmd.Args, " ") }

// MarshalJSON implements [json.Marshaler].
func (cmd Command) MarshalJSON() ([]byte, error) {
	if len(cmd.Args) > 0 {
		return json.Marshal(cmd.Args)
	}
	return json.Marshal(cmd.Script)
}

// UnmarshalJSON implements [json.Unmarshaler].
func (cmd *Command) UnmarshalJSON(data []byte) error {
	if isJSONList(data) {
		return json.Unmarshal(data, &cmd.Args)
	}
	return json.Unmarshal(data, &cmd.Script)
}

func isJSONList(data []byte) bool { return len(data) > 0 && data[0] == '[' }

// Action returns what the step does.
func (s *Step) Action() string {
	if actions := s.actions(); len(actions) > 0 {
		return actions[0]
	}
	return ""
}

func (s *Step) actions() (set []string) {
	for _, action := range []use{
		{ActionAgent, s.Agent != ""}, {ActionRun, !s.Run.IsZero()}, {ActionHTTP, s.HTTP != nil},
		{ActionTool, s.Tool != ""}, {ActionSet, len(s.Set) > 0},
	} {
		if action.set {
			set = append(set, action.key)
		}
	}
	return set
}

// Label returns the step's name, or else its number, given its index. No name is a number.
func (s *Step) Label(index int) string {
	if s.Name != "" {
		return s.Name
	}
	return strconv.Itoa(index + 1)
}

// isPlainAgent reports whether the step says no more than agent: NAME does in a spec.
func (s *Step) isPlainAgent() bool { return reflect.DeepEqual(*s, Step{Agent: s.Agent}) }

var identifier = regexp.MustCompile(`^[\pL_][\pL\pN_]*$`)

func (s *Step) check(c *checker, at string) {
	actions := s.actions()
	if len(actions) == 0 {
		c.fail(at, "needs one of agent, run, http, tool and set")
		return
	}
	if len(actions) > 1 {
		c.fail(at+"."+actions[1], "cannot be set together with %s; make it a step of its own", actions[0])
		return
	}
	if s.Name != "" && !identifier.MatchString(s.Name) {
		c.fail(at+".name", "must be letters, digits and _, with no digit first, so that steps.NAME can refer to it")
	}
	if s.Concurrency > MaxConcurrency {
		c.fail(at+".concurrency", "must be at most %d", MaxConcurrency)
	}
	if s.ForEach == "" {
		c.unused(at, "no forEach", use{"concurrency", s.Concurrency != 0})
	}
	if s.Tool == "" {
		c.unused(at, actions[0], use{"args", s.Args != nil})
	}
	s.checkAction(c, at)
}

func (s *Step) checkAction(c *checker, at string) {
	input := use{"input", s.Input != ""}
	switch s.Action() {
	case ActionRun:
		s.Run.check(c, at+".run")
	case ActionHTTP:
		c.needed(at+".http", "http", use{"url", !s.HTTP.URL.IsZero()})
		s.HTTP.check(c, at+".http")
		if s.HTTP.Body != nil || s.HTTP.Method != "" && !s.HTTP.SendsInput() {
			c.unused(at, "a request that has a body of its own, or none", input)
		}
	case ActionTool:
		if strings.ContainsAny(s.Tool, "*?[{") {
			c.fail(at+".tool", "must be the name of one tool")
		}
		if s.Args != nil {
			c.unused(at, "args", input)
		}
		c.object(at+".args", s.Args)
	case ActionSet:
		c.unused(at, "set", input, use{"timeout", s.Timeout != 0})
	}
}

var (
	interpreter = regexp.MustCompile(`^((ba|da|z|k|fi|a)?sh|python[\d.]*|perl|ruby|node|php|lua)$`)
	scriptFlag  = regexp.MustCompile(`^(-[a-z]*[ce]|--eval|-[pr])$`)
	awk         = regexp.MustCompile(`^[gmn]?awk$`)
)

// check refuses a list in which a value would be taken for code.
func (cmd Command) check(c *checker, at string) {
	interpreted := false
	for i, arg := range cmd.Args {
		argPath := fmt.Sprintf("%s[%d]", at, i)
		switch {
		case i == 0 && (arg == "" || holdsData(arg)):
			c.fail(argPath, "must name a program; data cannot choose it")
		case i == 0 || !holdsData(arg):
		case interpreted && scriptFlag.MatchString(cmd.Args[i-1]), awk.MatchString(path.Base(cmd.Args[i-1])):
			c.fail(argPath, "is code, so a value in it could run; pass the value as a later argument, or write run as one string")
		}
		interpreted = interpreted || interpreter.MatchString(path.Base(arg))
	}
}

func (s *Step) expressions(list *expressionList, at string) {
	list.add(at+".forEach", ExprValue, s.ForEach)
	if s.ForEach != "" {
		defer list.with(ScopeEach)()
	}
	list.add(at+".when", ExprCondition, s.When)
	list.add(at+".input", Template, s.Input)
	list.addMap(at+".set", s.Set)
	list.addWithEnv(at+".run", s.Run.Script)
	for i, arg := range s.Run.Args {
		list.addWithEnv(fmt.Sprintf("%s.run[%d]", at, i), arg)
	}
	for _, text := range s.Args.strings() {
		list.addWithEnv(at+".args", text)
	}
	if s.HTTP != nil {
		s.HTTP.expressions(list, at+".http")
	}
}

// sortedKeys returns those of a map in order.
func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
