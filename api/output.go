package api

import (
	"cmp"
	"strings"
)

// The types of [Output].
const (
	OutputFile     = "file"
	OutputQueue    = "queue"
	OutputHTTP     = "http"
	OutputArtifact = "artifact"
	OutputNotify   = "notify"
)

// OutputRemember stands for remember where outputs are told apart by their types. No [Output] has it.
const OutputRemember = "remember"

// When a notification is sent.
const (
	OnAlways  = "always"
	OnChange  = "change"
	OnFailure = "failure"
)

// The variables that some fields of an [Output] have besides the scope.
const (
	// VariableDate and VariableAgent are a file's, in its path.
	VariableDate  = "date"
	VariableAgent = "agent"
	// VariableHide and VariableCorrelation are a queue's, in its name.
	VariableHide        = "hide_id"
	VariableCorrelation = "correlation_id"
	// VariableError is why the run has failed, in a notification of that.
	VariableError = "error"
)

// Output is one destination of the result of a Curing or a Lifecycle.
type Output struct {
	Type    string       `json:"type" required:"true" enum:"file|queue|http|artifact|notify" doc:"The kind of destination. http takes url, method, headers, query and body."`
	When    string       `json:"when,omitempty" doc:"An expression. If it is false, nothing is sent. One that reads each skips single elements."`
	ForEach string       `json:"forEach,omitempty" doc:"An expression that gives a list. Each element is sent by itself."`
	Text    string       `json:"text,omitempty" doc:"A template for what is sent. Default: the element of a forEach, or else the result."`
	Path    string       `json:"path,omitempty" doc:"file: a template for the path, which also takes {{date}} and {{agent}}."`
	Append  bool         `json:"append,omitempty" doc:"file: add a line at the end, instead of overwriting."`
	Heading string       `json:"heading,omitempty" doc:"file: with append, the first line of a new file, such as the names of a CSV's columns."`
	Queue   string       `json:"queue,omitempty" refers:"Queue" doc:"queue: a template for its name, which also takes {{hide_id}} and {{correlation_id}}."`
	Vars    JSONTemplate `json:"vars,omitempty" doc:"queue: values to add to vars, for all later stages."`
	Request
	Backend string `json:"backend,omitempty" refers:"Notifier" doc:"notify: the Notifier."`
	On      string `json:"on,omitempty" enum:"always|change|failure" doc:"notify: after every answer (the default), after one that differs from the last, or after a failure."`
}

func (o Output) check(c *checker, at string) {
	variant := "type " + o.Type
	for _, owned := range []struct {
		by     string
		fields []use // the first is required
	}{
		{OutputFile, []use{{"path", o.Path != ""}, {"append", o.Append}, {"heading", o.Heading != ""}}},
		{OutputQueue, []use{{"queue", o.Queue != ""}, {"vars", o.Vars != nil}}},
		{OutputHTTP, []use{
			{"url", !o.URL.IsZero()}, {"method", o.Method != ""}, {"headers", len(o.Headers) > 0},
			{"query", len(o.Query) > 0}, {"body", o.Body != nil},
		}},
		{OutputNotify, []use{{"backend", o.Backend != ""}, {"on", o.On != ""}}},
	} {
		if owned.by == o.Type {
			c.needed(at, variant, owned.fields[0])
		} else if o.Type != "" {
			c.unused(at, variant, owned.fields...)
		}
	}
	switch {
	case o.Type == OutputArtifact:
		c.unused(at, variant, use{"forEach", o.ForEach != ""})
	case o.Type == OutputFile && !o.Append:
		c.unused(at, "no append", use{"heading", o.Heading != ""})
	case o.Type == OutputHTTP && o.Body != nil:
		c.unused(at, "body", use{"text", o.Text != ""})
	}
	c.queuePattern(at+".queue", o.Queue)
	c.vars(at+".vars", o.Vars)
	o.Request.check(c, at)
}

// HasGoTemplatePath reports whether the path uses the actions of Go's templates, such as {{if .date}}, as classic files may.
func (o Output) HasGoTemplatePath() bool { return strings.Contains(o.Path, "{{end}}") }

func (o Output) expressions(list *expressionList, at string) {
	if o.On == OnFailure {
		defer list.with(VariableError)()
	}
	list.add(at+".forEach", ExprValue, o.ForEach)
	if o.ForEach != "" {
		defer list.with(ScopeEach)()
	}
	list.add(at+".when", ExprCondition, o.When)
	list.add(at+".text", Template, o.Text)
	for _, text := range o.Vars.strings() {
		list.add(at+".vars", Template, text)
	}
	o.Request.expressions(list, at)
	list.addQueue(at+".queue", o.Queue)
	defer list.with(VariableDate, VariableAgent)()
	if o.HasGoTemplatePath() {
		list.add(at+".path", GoTemplatePath, o.Path)
	} else {
		list.add(at+".path", Template, o.Path)
	}
}

func (o Output) link() Link {
	link := Link{Label: o.When}
	if o.On != "" && o.On != OnAlways {
		link.Label = cmp.Or(o.When, "on "+o.On)
	}
	switch o.Type {
	case OutputQueue:
		link.Queue = o.Queue
	case OutputNotify:
		link.Resource = Ref{Kind: KindNotifier, Name: o.Backend}
	case OutputArtifact:
		link.Output = linkToArtifacts
	case OutputFile:
		link.Output = o.Path
	default:
		link.Output = o.Type // a URL may hold a key
	}
	return link
}
