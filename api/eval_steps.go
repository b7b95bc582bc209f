package api

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Sent is what a step or an output of a Curing is expected to send.
type Sent struct {
	Step        string   `json:"step,omitempty" doc:"The name of a step, or the number of one that has none."`
	Output      string   `json:"output,omitempty" enum:"file|queue|http|artifact|notify|remember" doc:"Instead of step: the outputs of this type, or remember."`
	Contains    []string `json:"contains,omitempty" doc:"Texts that one sending holds together, in its address or its content, as run --dry-run shows it."`
	NotContains []string `json:"notContains,omitempty" doc:"Texts that none of its sendings holds."`
	Count       *int     `json:"count,omitempty" doc:"How many sendings hold all of contains; 0 is none. Default: at least one."`
}

// Labels returns that of each step.
func Labels(steps []Step) (labels []string) {
	for i := range steps {
		labels = append(labels, steps[i].Label(i))
	}
	return labels
}

// FindStep returns the step with a label, or nil.
func FindStep(steps []Step, label string) *Step {
	if i := slices.Index(Labels(steps), label); i >= 0 {
		return &steps[i]
	}
	return nil
}

// checkSubject refuses the fields of a case that the eval's subject has no use for.
func (one Case) checkSubject(c *checker, path string, ofCuring bool) {
	known := append(RunScope(), ScopeEach)
	if ofCuring {
		known = []string{ScopeItem, ScopeItems}
		c.unused(path, "a curing", use{"message", one.Message != ""}, use{"pageSizeBytes", one.PageSizeBytes != 0},
			use{"history", len(one.History) > 0})
	} else {
		c.unused(path+".expect", "an agent", use{"sent", len(one.Expect.Sent) > 0})
		for i, stub := range one.Stubs {
			c.unused(fmt.Sprintf("%s.stubs[%d]", path, i), "an agent", use{"step", stub.Step != ""})
		}
	}
	if ofCuring && one.Input == "" && one.InputFile == "" && len(one.Inputs) == 0 {
		c.fail(path+".input", "is required, as a curing runs on an item")
	}
	for _, name := range sortedKeys(ObjectFields(one.Scope)) {
		// An agent's may also be an expression, as its prompt spells it.
		if !slices.Contains(known, name) && (ofCuring || identifier.MatchString(name)) {
			c.fail(path+".scope", "cannot set %s; it takes %s", name, strings.Join(known, ", "))
		}
	}
}

// ObjectFields returns the fields of a JSON object. Anything else has none.
func ObjectFields(object json.RawMessage) (fields map[string]json.RawMessage) {
	_ = json.Unmarshal(object, &fields)
	return fields
}

func (c *checker) jsonMap(at string, value json.RawMessage) {
	if len(value) > 0 && ObjectFields(value) == nil {
		c.fail(at, "must be a map of names to values")
	}
}

func (stub Stub) check(c *checker, at string, earlier []Stub) {
	switch {
	case stub.Tool == "" && stub.Step == "":
		c.fail(at+".tool", "is required, unless step is set")
	case stub.Tool != "" && stub.Step != "":
		c.fail(at+".step", "cannot be set together with tool")
	case stub.Tool != "":
		c.glob(at+".tool", stub.Tool)
		c.unused(at, "tool", use{"results", len(stub.Results) > 0})
	case slices.ContainsFunc(earlier, func(other Stub) bool { return other.Step == stub.Step }):
		c.fail(at+".step", "%s has a stub already; for the elements of a forEach, list their results in one", stub.Step)
	default:
		c.unused(at, "step", use{"args", len(stub.Args) > 0})
	}
	if stub.Result != "" && stub.Error != "" {
		c.fail(at+".error", "cannot be set together with result")
	}
	if len(stub.Results) > 0 && stub.Result+stub.Error != "" {
		c.fail(at+".results", "cannot be set together with result or error")
	}
	if len(stub.Args) > 0 && ObjectFields(stub.Args) == nil {
		c.fail(at+".args", "must be a map of argument names to values")
	}
}

func (s Sent) check(c *checker, at string) {
	switch {
	case s.Step == "" && s.Output == "":
		c.fail(at+".step", "is required, unless output is set")
	case s.Step != "" && s.Output != "":
		c.fail(at+".output", "cannot be set together with step")
	case slices.Contains(s.Contains, ""), slices.Contains(s.NotContains, ""):
		c.fail(at, "cannot look for an empty text, as everything holds that")
	}
}

// validateIn holds the cases against their Curing, as a misspelt step would make "it sends nothing" pass for ever.
func (s *EvalSpec) validateIn(c *checker, cat Catalog) {
	curing := Lookup[*Curing](cat, KindCuring, s.Curing)
	if curing == nil {
		return
	}
	work := curing.Spec.work()
	outputs := curing.Spec.outputTypes(cat)
	step := func(at, label string) *Step {
		found := FindStep(work.Steps, label)
		switch {
		case label == "":
		case found == nil:
			c.fail(at, "%s has no step %q; it runs %s", curing.Ref(), label, work)
		case found.Action() == ActionSet:
			c.fail(at, "step %s is a set, which runs as it is and sends nothing", label)
		}
		return found
	}
	for i, one := range s.Cases {
		for j, stub := range one.Stubs {
			at := fmt.Sprintf("spec.cases[%d].stubs[%d]", i, j)
			if found := step(at+".step", stub.Step); found != nil && found.ForEach == "" && len(stub.Results) > 0 {
				c.fail(at+".results", "step %s has no forEach, so it takes one result", stub.Step)
			}
		}
		for j, sent := range one.Expect.Sent {
			at := fmt.Sprintf("spec.cases[%d].expect.sent[%d]", i, j)
			step(at+".step", sent.Step)
			if sent.Output != "" && !slices.Contains(outputs, sent.Output) {
				c.fail(at+".output", "%s declares no such output", curing.Ref())
			}
		}
	}
}

// outputTypes returns those that the curing declares in any form, or takes from its Lifecycle.
func (s *CuringSpec) outputTypes(cat Catalog) (types []string) {
	outputs := s.Output.List
	if l := Lookup[*Lifecycle](cat, KindLifecycle, s.Lifecycle); l != nil {
		outputs = slices.Concat(outputs, l.Spec.Output)
	}
	for _, output := range outputs {
		types = append(types, output.Type)
	}
	for _, other := range []use{
		{OutputQueue, s.Output.HasQueue()}, {OutputNotify, s.Output.Notify != ""}, {OutputRemember, len(s.Remember) > 0},
	} {
		if other.set {
			types = append(types, other.key)
		}
	}
	return types
}
