package api

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Eval is a set of cases for an agent or a Curing. It may be a gate on an agent's next revision.
type Eval = Resource[EvalSpec, EvalStatus]

// EvalSpec is what an agent is tried on, and how well it must do.
type EvalSpec struct {
	Description string   `json:"description,omitempty" doc:"What the eval is for, shown by describe."`
	Agent       string   `json:"agent,omitempty" refers:"Agent" doc:"The Agent to try. It is required, unless curing is set."`
	Curing      string   `json:"curing,omitempty" refers:"Curing" doc:"Instead of agent: the Curing to try, with stubs for the steps that are not agents."`
	Gate        bool     `json:"gate,omitempty" doc:"A new revision of the agent serves only once it has passed. It does not go with curing."`
	MinPassRate *float64 `json:"minPassRate,omitempty" default:"1" doc:"The share of the cases that must pass, from 0 to 1."`
	Cases       []Case   `json:"cases,omitempty" doc:"The cases."`
	CasesFile   string   `json:"casesFile,omitempty" doc:"A file with one more case on each line, as JSON. Loading moves them into cases."`
}

// Case is one input and what the agent must make of it.
type Case struct {
	Name          string          `json:"name" required:"true" doc:"Unique within the eval."`
	Input         string          `json:"input,omitempty" doc:"What the agent reads, as it would a curing's item."`
	InputFile     string          `json:"inputFile,omitempty" doc:"Instead of input: a file of up to 4 MiB, such as a PDF or a picture. Loading moves it into inputs."`
	Inputs        []CaseInput     `json:"inputs,omitempty" doc:"Instead of input: an item with its id and source, or the several of a fan-in."`
	Message       string          `json:"message,omitempty" doc:"The user's own text, as leather run takes it."`
	History       []CaseMessage   `json:"history,omitempty" doc:"The conversation that message continues, oldest first."`
	Vars          json.RawMessage `json:"vars,omitempty" doc:"The variable vars. For an agent also the values of {{name}} in prompts, over its parameters."`
	State         json.RawMessage `json:"state,omitempty" doc:"The variable state: what remember has stored."`
	Scope         json.RawMessage `json:"scope,omitempty" doc:"Other variables that an agent's prompts read, such as each and steps. For a curing, item and items."`
	PageSizeBytes int             `json:"pageSizeBytes,omitempty" doc:"The size of an input's pages, if the curing sets one."`
	Stubs         []Stub          `json:"stubs,omitempty" doc:"What tools and steps answer. A call that no stub matches gets an error, and a step that has none fails the case."`
	Expect        Expectation     `json:"expect,omitzero" doc:"What must all hold for the case to pass."`
}

// CaseMessage is one earlier message of a conversation.
type CaseMessage struct {
	Role    string `json:"role" required:"true" enum:"user|assistant" doc:"Who said it."`
	Content string `json:"content" required:"true" doc:"Its text."`
}

// CaseInput is one item of a case.
type CaseInput struct {
	ID      string `json:"id,omitempty" doc:"The hide id that the agent sees."`
	Source  string `json:"source,omitempty" doc:"Where the agent is told that it came from."`
	Content string `json:"content,omitempty" doc:"Its text."`
	Name    string `json:"name,omitempty" doc:"The name of its file."`
	Data    string `json:"data,omitempty" doc:"Instead of content: the bytes of a file in base64, which are converted as a hide's are."`
}

// Stub answers calls to a tool. Several that match a call answer in turn, and the last one repeats.
// With Step, it stands for that step of a Curing instead.
type Stub struct {
	Tool    string          `json:"tool,omitempty" refers:"Tool" doc:"The tool's name or a glob; MCP tools are server__tool. It is required, unless step is set."`
	Step    string          `json:"step,omitempty" doc:"Instead of tool: the name of a curing's step, or the number of one that has none."`
	Args    json.RawMessage `json:"args,omitempty" doc:"Match only calls that have these arguments, among others."`
	Result  string          `json:"result,omitempty" doc:"What the tool or the step returns; in a forEach, for every element."`
	Results []string        `json:"results,omitempty" doc:"Instead of result: one for each element of a forEach that is not skipped, in order."`
	Error   string          `json:"error,omitempty" doc:"Instead of result: how it fails."`
}

// Expectation is what is checked of a run.
type Expectation struct {
	Contains      []string        `json:"contains,omitempty" doc:"Texts that the answer holds, in the same case."`
	NotContains   []string        `json:"notContains,omitempty" doc:"Texts that it does not hold."`
	Equals        *string         `json:"equals,omitempty" doc:"The whole answer, but for space at either end."`
	NotEquals     *string         `json:"notEquals,omitempty" doc:"What the whole answer is not, but for space at either end."`
	Regex         string          `json:"regex,omitempty" doc:"A regular expression that matches some part of the answer."`
	JSONSchema    json.RawMessage `json:"jsonSchema,omitempty" doc:"A JSON Schema that the answer satisfies."`
	ToolCalled    []string        `json:"toolCalled,omitempty" refers:"Tool" doc:"Tools, by name or glob, that the agent calls."`
	ToolNotCalled []string        `json:"toolNotCalled,omitempty" refers:"Tool" doc:"Tools that it does not try to call."`
	Sent          []Sent          `json:"sent,omitempty" doc:"What the steps and outputs of a curing would have sent."`
	MaxTokens     *int64          `json:"maxTokens,omitempty" doc:"The most that the run spends, sent and received together."`
	Judge         *Judge          `json:"judge,omitempty" doc:"A model's verdict on the answer."`
}

// Judge asks a model whether an answer meets a rubric.
type Judge struct {
	ModelRef string `json:"modelRef" refers:"Model" required:"true" doc:"The Model that judges."`
	Rubric   string `json:"rubric" required:"true" doc:"What a good answer does."`
}

// EvalStatus is the newest verdict.
type EvalStatus struct {
	Status
	Verdict
}

// Verdict is how one revision of an agent did.
type Verdict struct {
	Revision string       `json:"revision,omitempty" doc:"The revision of the agent or the curing that was judged."`
	Passed   int          `json:"passed" doc:"Cases that passed."`
	Total    int          `json:"total" doc:"Cases that were run."`
	PassRate float64      `json:"passRate" doc:"The share that passed, from 0 to 1."`
	JudgedAt time.Time    `json:"judgedAt,omitzero" doc:"When."`
	Cases    []CaseResult `json:"cases,omitempty" doc:"How each case went."`
}

// CaseResult is how one run of a case went.
type CaseResult struct {
	Name   string `json:"name" doc:"The case."`
	Passed bool   `json:"passed" doc:"Whether every expectation held."`
	Why    string `json:"why,omitempty" doc:"What did not hold."`
	Answer string `json:"answer,omitempty" doc:"The start of the agent's answer."`
	Tokens int64  `json:"tokens" doc:"What the agent spent."`
}

// Accepts reports whether that many passes are enough.
func (s *EvalSpec) Accepts(passed, total int) bool {
	least := 1.0
	if s.MinPassRate != nil {
		least = *s.MinPassRate
	}
	return total > 0 && float64(passed)/float64(total) >= least
}

func (s *EvalSpec) validate(c *checker) {
	c.oneOf("agent", s.Agent != "", "curing", s.Curing != "")
	if s.Gate && s.Curing != "" {
		c.fail("spec.gate", "cannot hold back a curing, which has no revisions that wait; "+
			"gate its agents with Evals of their own, or run leather test before you apply")
	}
	if s.MinPassRate != nil && *s.MinPassRate > 1 {
		c.fail("spec.minPassRate", "must be from 0 to 1, such as 0.9")
	}
	if len(s.Cases) == 0 && s.CasesFile == "" {
		c.fail("spec.cases", "is required, unless casesFile is set")
	}
	seen := map[string]bool{}
	for i, one := range s.Cases {
		path := fmt.Sprintf("spec.cases[%d]", i)
		if one.Name != "" {
			c.name(path+".name", one.Name)
			if seen[one.Name] {
				c.fail(path+".name", "another case is also named %q", one.Name)
			}
		}
		seen[one.Name] = true
		one.check(c, path)
		one.checkSubject(c, path, s.Curing != "")
	}
}

func (one Case) check(c *checker, path string) {
	if one.Input != "" && len(one.Inputs) > 0 {
		c.fail(path+".inputs", "cannot be set together with input")
	}
	if one.InputFile != "" && (one.Input != "" || len(one.Inputs) > 0) {
		c.fail(path+".inputFile", "cannot be set together with input or inputs")
	}
	for i, in := range one.Inputs {
		at := fmt.Sprintf("%s.inputs[%d].data", path, i)
		if in.Data != "" && in.Content != "" {
			c.fail(at, "cannot be set together with content")
		}
		if _, err := base64.StdEncoding.DecodeString(in.Data); err != nil {
			c.fail(at, "must be base64")
		}
	}
	for i, stub := range one.Stubs {
		stub.check(c, fmt.Sprintf("%s.stubs[%d]", path, i), one.Stubs[:i])
	}
	c.jsonMap(path+".vars", one.Vars)
	c.jsonMap(path+".state", one.State)
	c.jsonMap(path+".scope", one.Scope)
	one.Expect.check(c, path+".expect")
}

func (e Expectation) check(c *checker, path string) {
	lists := len(e.Contains) + len(e.NotContains) + len(e.ToolCalled) + len(e.ToolNotCalled) + len(e.Sent)
	checksText := e.Equals != nil || e.NotEquals != nil || e.Regex != ""
	if lists == 0 && !checksText && len(e.JSONSchema) == 0 && e.MaxTokens == nil && e.Judge == nil {
		c.fail(path, "needs something to check, such as contains")
	}
	blank := func(key string, texts []string) {
		for i, text := range texts {
			if text == "" {
				c.fail(fmt.Sprintf("%s.%s[%d]", path, key, i), "cannot be empty, as every answer holds that")
			}
		}
	}
	blank("contains", e.Contains)
	blank("notContains", e.NotContains)
	if _, err := regexp.Compile(e.Regex); err != nil {
		c.fail(path+".regex", "%s", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	}
	c.globs(path+".toolCalled", e.ToolCalled)
	c.globs(path+".toolNotCalled", e.ToolNotCalled)
	for i, sent := range e.Sent {
		sent.check(c, fmt.Sprintf("%s.sent[%d]", path, i))
	}
}

// Subject returns the Agent or the Curing that is tried.
func (s *EvalSpec) Subject() Ref {
	if s.Curing != "" {
		return Ref{Kind: KindCuring, Name: s.Curing}
	}
	return Ref{Kind: KindAgent, Name: s.Agent}
}

// references has each judging Model once, however many cases name it.
func (s *EvalSpec) references(refs *referenceList) {
	refs.need("spec.agent", KindAgent, s.Agent)
	refs.need("spec.curing", KindCuring, s.Curing)
	seen := map[string]bool{}
	for i, one := range s.Cases {
		if judge := one.Expect.Judge; judge != nil && !seen[judge.ModelRef] {
			seen[judge.ModelRef] = true
			refs.need(fmt.Sprintf("spec.cases[%d].expect.judge.modelRef", i), KindModel, judge.ModelRef)
		}
	}
}

func (s *EvalSpec) expressions() (all []Expression) {
	for i, one := range s.Cases {
		path := fmt.Sprintf("spec.cases[%d].expect.jsonSchema", i)
		all = append(all, Expression{Path: path, Language: JSONSchema, Text: string(one.Expect.JSONSchema)})
	}
	return all
}

var evalKind = &Kind{
	Name: KindEval, make: func() Named { return new(Eval) },
	Doc: "Cases that an agent or a curing must pass: run by leather test, and with gate before a new revision serves.",
	Columns: []Column{
		column("AGENT", func(e *Eval) string {
			if e.Spec.Curing != "" {
				return e.Spec.Subject().String()
			}
			return e.Spec.Agent
		}),
		column("GATE", func(e *Eval) string { return strconv.FormatBool(e.Spec.Gate) }),
		countColumn("CASES", func(e *Eval) int { return len(e.Spec.Cases) }),
		column("PASSED", func(e *Eval) string {
			if e.Status.Total == 0 {
				return ""
			}
			return fmt.Sprintf("%d/%d", e.Status.Passed, e.Status.Total)
		}),
		column("REVISION", func(e *Eval) string { return e.Status.Revision }),
		wide(timeColumn("JUDGED", func(e *Eval) time.Time { return e.Status.JudgedAt })),
	},
}
