// Package console shows runs, progress and Markdown to a person at a terminal, and adds up tokens.
// Its text functions make anyone's words safe to print there, and fit them to a width.
package console

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/work"
)

// resultLines is how much of a tool's result is shown. The run's journal has all of it.
const resultLines = 6

// The colours, as ANSI parameters.
const (
	dim    = "2"
	red    = "31"
	green  = "32"
	yellow = "33"
	cyan   = "36"
)

// Options say what a [Console] shows, and how.
type Options struct {
	// Width returns the terminal's columns; at 0 nothing is wrapped.
	Width func() int
	Color bool
	// Scrub removes secrets from what does not come from a run's events.
	Scrub func(string) string
	// MessagesOnly leaves out skills, tool calls, pages and the line that ends a good run.
	MessagesOnly bool
	// Stats adds the tokens of each run, and TokensPerTurn those of each turn.
	Stats, TokensPerTurn bool
	// ShowVars adds variables, and ShowContext the messages of each model call.
	ShowVars, ShowContext bool
}

// Console writes each thing that happens as one block, headed by the job's
// name, so that concurrent runs stay readable.
type Console struct {
	opts Options
	mu   sync.Mutex
	out  io.Writer
}

// New returns a console that writes to out.
func New(out io.Writer, o Options) *Console { return &Console{opts: o, out: out} }

// Watch shows what a run does, as it does it.
func (c *Console) Watch(run *api.Run, e agent.Event) {
	who := jobOf(run)
	switch e.Kind {
	case agent.EventTurn:
		c.block(who, cyan, "user", c.prompt(e.Text))
		if c.opts.ShowVars && e.Turn == 1 {
			c.block(who, dim, "variables", variables(e.Vars))
		}
	case agent.EventAnswer:
		c.block(who, green, "assistant", e.Text)
		if c.opts.TokensPerTurn {
			c.block(who, dim, fmt.Sprintf("turn %d tokens: %s", e.Turn, Tokens(e.Usage)), "")
		}
	case agent.EventExtract:
		if c.opts.ShowVars {
			c.block(who, dim, "extracted", variables(map[string]string{e.Name: e.Text}))
		}
	case agent.EventContext:
		if c.opts.ShowContext {
			c.block(who, dim, fmt.Sprintf("context: %d messages, about %d tokens", len(e.Request.Messages), e.Tokens), messages(e))
		}
	default:
		if !c.opts.MessagesOnly {
			c.activity(who, e)
		}
	}
}

func jobOf(run *api.Run) string { return cmp.Or(run.Owner.Name, run.Agent) }

// prompt cuts short a prompt that holds a page of a hide.
func (c *Console) prompt(text string) string {
	if strings.Contains(text, "[HIDE id=") && !c.opts.MessagesOnly {
		return firstLines(text, 2*resultLines)
	}
	return text
}

func (c *Console) activity(who string, e agent.Event) {
	switch {
	case e.Kind == agent.EventSkill:
		c.block(who, dim, "skill "+e.Name, "")
	case e.Kind == agent.EventCut:
		c.block(who, dim, fmt.Sprintf("page %d of %d", e.Cut.PageNumber, e.Cut.TotalPages), "")
	case e.Kind == agent.EventToolCall:
		c.block(who, yellow, "tool "+e.Name, strings.TrimPrefix(e.Text, "{}"))
	case e.Kind != agent.EventToolResult:
	case e.Error != "":
		c.block(who, red, e.Name+" failed", e.Error)
	case e.Replayed:
		c.block(who, dim, e.Name+" repeats an earlier result", "")
	default:
		c.block(who, dim, fmt.Sprintf("%s answered in %s", e.Name, e.Duration.Round(time.Millisecond)), firstLines(e.Text, resultLines))
	}
}

// Report shows how an attempt ended.
func (c *Console) Report(r work.Report) {
	who := jobOf(r.Run)
	tail := " " + r.Elapsed.Round(time.Millisecond).String()
	if c.opts.Stats {
		tail += ", tokens: " + Tokens(r.Result.Usage)
	}
	if r.Result.Cached {
		c.block(who, green, "assistant, from the cache", r.Result.Output)
	}
	switch {
	case r.DeadLetter != "":
		c.block(who, red, "failed and moved to "+r.DeadLetter+" after"+tail, r.Run.Error)
	case r.Err != nil:
		c.block(who, red, "failed after"+tail, r.Run.Error)
	case !c.opts.MessagesOnly || c.opts.Stats:
		c.block(who, dim, "done in"+tail, r.Run.Artifact)
	}
}

func (c *Console) block(who, color, title, body string) {
	var b strings.Builder
	const margin = "  "
	at, width := time.Now().Format(time.TimeOnly), c.opts.Width()
	who = Fit(OneLine(who), width-len(at)-1)
	title = OneLine(title)
	b.WriteString(c.paint(dim, at) + " " + who)
	if width >= narrowest && Cells(at+" "+who+margin+title) > width {
		b.WriteByte('\n')
	}
	for _, part := range wrap(title, width-len(margin)) {
		b.WriteString(margin + c.paint(color, part) + "\n")
	}
	for line := range strings.Lines(strings.Trim(Plain(body), "\n")) {
		for _, part := range wrap(strings.TrimSuffix(line, "\n"), width-len(margin)) {
			b.WriteString(strings.TrimRight(margin+part, " ") + "\n")
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	_, _ = io.WriteString(c.out, b.String()) // a terminal that has gone stops no run
}

func (c *Console) paint(color, text string) string {
	if !c.opts.Color {
		return text
	}
	return paint(color, text)
}

func variables(vars map[string]string) string {
	var b strings.Builder
	for _, name := range slices.Sorted(maps.Keys(vars)) {
		fmt.Fprintf(&b, "%s = %s\n", name, vars[name])
	}
	return b.String()
}

func messages(e agent.Event) string {
	var b strings.Builder
	for _, m := range e.Request.Messages {
		fmt.Fprintf(&b, "[%s] %s", m.Role, m.Content)
		for _, call := range m.ToolCalls {
			fmt.Fprintf(&b, "(calls %s)", call.Name)
		}
		b.WriteByte('\n')
	}
	return b.String()
}

func firstLines(text string, n int) string {
	lines := strings.Split(strings.TrimRight(text, "\n"), "\n")
	if len(lines) <= n+1 {
		return text
	}
	return fmt.Sprintf("%s\n… %d more lines", strings.Join(lines[:n], "\n"), len(lines)-n)
}
