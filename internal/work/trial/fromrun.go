package trial

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/eval"
	"leather/internal/base/expr"
	"leather/internal/work/scope"
	"leather/internal/work/step"
	"leather/store"
)

var readsClock = regexp.MustCompile(`\bnow\(|\{\{\s*\.?now\b`)

// FromRun makes a case for the Eval of a Curing from a run of steps that has ended. The results of the steps that are
// not agents become its stubs, with those of the agents' tools. The notes say what the case cannot keep.
func FromRun(ctx context.Context, r store.Reader, run *api.Run) (c api.Case, notes []string, err error) {
	past, err := step.ReadPast(r, run)
	if err != nil {
		return c, nil, err
	}
	c = api.Case{Name: run.Name}
	if err := addItems(&c, r, past); err != nil {
		return c, nil, err
	}
	if err := addScope(&c, run, past); err != nil {
		return c, nil, err
	}
	for i, s := range past.Recipe.Definition.Steps {
		ended := endsOf(past.Journal, s.Label(i))
		switch {
		case len(ended) == 0 || s.Action() == api.ActionSet:
		case s.Action() == api.ActionAgent:
			err = addToolStubs(ctx, &c, r, ended)
		default:
			c.Stubs = append(c.Stubs, stubOf(&s, s.Label(i), ended))
			c.Expect.Sent = append(c.Expect.Sent, api.Sent{Step: s.Label(i), Count: new(len(ended))})
		}
		if err != nil {
			return c, nil, err
		}
	}
	for _, entry := range past.Journal {
		if entry.Kind == agent.StepDone && entry.Data != nil {
			notes = append(notes, "the result of step "+entry.Name+" is no text, so its stub is empty")
		}
		if entry.Kind == agent.StepSkipped && entry.Error != "" {
			return c, nil, fmt.Errorf("it is a dry run in which step %s has no result; run it again with --stub", entry.Name)
		}
	}
	if run.Phase != api.Succeeded {
		c.Expect = api.Expectation{Regex: `\S`}
		return c, append(notes, "the run gave no answer, so the case expects only that there is one"), nil
	}
	_, result, err := step.Replay(ctx, r, run.Name)
	c.Expect.Equals = new(strings.TrimSpace(strings.ToValidUTF8(result.Output, "\uFFFD")))
	return c, notes, err
}

func addItems(c *api.Case, r store.Reader, past step.Past) error {
	if len(past.Origin.Items) == 0 || past.Origin.Items[0].Hide == "" {
		return errors.New("it had no item, and the Eval of a curing needs one; take the run of one of its agents")
	}
	for _, it := range past.Origin.Items {
		stored, err := scope.ReadInput(r, it.Hide, nil)
		if err != nil {
			return err
		}
		in := api.CaseInput{ID: it.Hide, Source: stored.Source, Name: stored.FileName, Content: string(stored.Content)}
		if !utf8.Valid(stored.Content) || bytes.Contains(stored.Content, []byte{0}) {
			in.Content, in.Data = "", base64.StdEncoding.EncodeToString(stored.Content)
		}
		c.Inputs = append(c.Inputs, in)
	}
	return nil
}

// addScope keeps what the items knew, the state, and the time if anything reads it.
func addScope(c *api.Case, run *api.Run, past step.Past) error {
	variables := map[string]any{}
	for _, name := range []string{api.ScopeVars, api.ScopeItem, api.ScopeItems} {
		value, err := past.Input.Scope.Get(name)
		if err != nil {
			return err
		}
		if value != nil {
			variables[name] = value
		}
	}
	vars, _ := variables[api.ScopeVars].(map[string]any)
	delete(variables, api.ScopeVars)
	def := past.Recipe.Definition
	spelt, err := json.Marshal(def)
	if err != nil {
		return err
	}
	if readsClock.Match(spelt) {
		vars["now"] = run.CreationTimestamp.In(def.Zone()).Format(time.DateTime)
	}
	// They have all come from JSON.
	if len(vars) > 0 {
		c.Vars, _ = expr.JSON(vars)
	}
	c.Scope, _ = expr.JSON(variables)
	c.State = past.Origin.State
	return nil
}

// endsOf returns the entries with the results of a step, in the order of its elements.
func endsOf(journal []agent.Step, label string) (ended []agent.Step) {
	for _, entry := range journal {
		if name, _, _ := strings.Cut(entry.Name, "["); name == label && entry.Kind == agent.StepDone {
			ended = append(ended, entry)
		}
	}
	slices.SortFunc(ended, func(a, b agent.Step) int {
		return cmp.Or(cmp.Compare(len(a.Name), len(b.Name)), cmp.Compare(a.Name, b.Name))
	})
	return ended
}

func stubOf(s *api.Step, label string, ended []agent.Step) api.Stub {
	stub := api.Stub{Step: label}
	if s.ForEach == "" {
		stub.Result = ended[0].Text
		return stub
	}
	for _, entry := range ended {
		stub.Results = append(stub.Results, entry.Text)
	}
	return stub
}

func addToolStubs(ctx context.Context, c *api.Case, r store.Reader, ended []agent.Step) error {
	for _, entry := range ended {
		if entry.Run == "" {
			continue // It has failed, or was a stub itself.
		}
		_, result, err := step.Replay(ctx, r, entry.Run)
		if err != nil {
			return fmt.Errorf("step %s: %w", entry.Name, err)
		}
		eval.StubCalls(c, result)
	}
	return nil
}
