package chat

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
)

// How much of a tool's arguments, and of its result, is shown.
const (
	briefRunes   = 160
	verboseRunes = 2000
)

// Detail says what a [View] shows besides answers.
type Detail struct {
	// Label heads each answer, unless it is empty.
	Label string
	// Calls shows tool calls, Verbose their results too, and Dev each request.
	Calls, Verbose, Dev bool
	// Color dims what is not the answer.
	Color bool
}

// View writes answers to one stream and everything else to another, with
// control characters spelled out and no secrets. It is safe for concurrent use.
type View struct {
	Detail
	// Markdown, if set, renders the answers.
	Markdown *console.MarkdownStream
	// Progress shows the pages of a long input.
	Progress   *console.Progress
	out, notes io.Writer
	secrets    *secret.Resolver

	mu sync.Mutex
	// text is the reply that is arriving, and shown the part of it that has been written.
	text, shown string
	// midLine says that the last thing written was an answer with no line end.
	midLine bool
	warned  map[string]bool
}

// NewView returns a view that has shown nothing.
func NewView(out, notes io.Writer, secrets *secret.Resolver, d Detail) *View {
	return &View{Detail: d, out: out, notes: notes, secrets: secrets, warned: map[string]bool{}}
}

// Stream is [agent.Observer.OnText].
func (v *View) Stream(soFar string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.text = soFar
	v.advance(strings.TrimSpace(v.secrets.Settled(soFar)))
}

// advance writes what is new in text, or all of it on a new line if it does not continue what is shown.
func (v *View) advance(text string) {
	if strings.HasPrefix(v.shown, text) {
		return
	}
	rest, continues := strings.CutPrefix(text, v.shown)
	begins := !continues || v.shown == ""
	if begins {
		v.endLine()
		rest = text
	}
	v.shown = text
	if v.Markdown != nil {
		v.Markdown.Label = v.Label
		v.Markdown.Add(rest)
		return
	}
	if begins && v.Label != "" {
		rest = v.Label + ": " + text
	}
	fmt.Fprint(v.out, console.Plain(rest))
	v.midLine = true
}

func (v *View) endLine() {
	if v.Markdown != nil {
		v.Markdown.End()
	}
	if v.midLine {
		fmt.Fprintln(v.out)
	}
	v.midLine = false
}

// Print writes the output of a command.
func (v *View) Print(text string) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.endLine()
	fmt.Fprint(v.out, console.Plain(v.secrets.Scrub(text)))
}

// Note writes a line that is no part of the answer.
func (v *View) Note(format string, args ...any) {
	v.mu.Lock()
	defer v.mu.Unlock()
	text := console.Plain(v.secrets.Scrub(fmt.Sprintf(format, args...)))
	if v.Color && strings.HasPrefix(text, " ") {
		text = "\x1b[2m" + text + "\x1b[0m"
	}
	if v.Markdown != nil {
		v.Markdown.Interrupt(func() { fmt.Fprintln(v.notes, text) })
		return
	}
	v.endLine()
	fmt.Fprintln(v.notes, text)
}

// makeWay ends the answer that is being written, before a person types.
func (v *View) makeWay() {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.endLine()
}

// Warn shows a warning the first time that it is given.
func (v *View) Warn(warning string) {
	v.mu.Lock()
	seen := v.warned[warning]
	v.warned[warning] = true
	v.mu.Unlock()
	if !seen {
		v.Note("warning: %s", warning)
	}
}

// Watch is [work.Options.Watch]. The steps of subagents are set further in.
func (v *View) Watch(run *api.Run, e agent.Event) {
	v.Progress.Watch(e)
	in := "  "
	if run.Parent != "" {
		in = "    (subagent) "
	} else if e.Kind == agent.EventContext || e.Kind == agent.EventReply {
		v.endReply(e.Kind == agent.EventReply)
	}
	if text := v.describe(e); text != "" {
		v.Note("%s%s", in, text)
	}
}

// endReply makes way for the next reply. Only a whole one has an end that is safe to show.
func (v *View) endReply(whole bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if whole {
		v.advance(v.text)
	}
	v.endLine()
	v.text, v.shown = "", ""
}

func (v *View) describe(e agent.Event) string {
	calls, limit := v.Calls || v.Verbose, briefRunes
	if v.Verbose {
		limit = verboseRunes
	}
	took := e.Duration.Round(time.Millisecond)
	switch {
	case e.Kind == agent.EventToolCall && calls:
		return "→ " + console.OneLine(e.Name+" "+shorten(e.Text, limit))
	case e.Kind == agent.EventToolResult && e.Error != "" && calls:
		return "✗ " + console.OneLine(e.Name+": "+shorten(e.Error, 2*limit))
	case e.Kind == agent.EventToolResult && v.Verbose:
		body := strings.ReplaceAll("\n"+strings.TrimRight(shorten(e.Text, limit), "\n"), "\n", "\n      ")
		return fmt.Sprintf("← %s: %s in %s%s", console.OneLine(e.Name), output.Count(len(e.Text), "byte"), took, body)
	case e.Kind == agent.EventWrapUp:
		return "out of tool rounds, so the model is asked to wrap up; --max-iterations allows more"
	case e.Kind == agent.EventCompact && (calls || v.Dev):
		return fmt.Sprintf("compacted the conversation to about %d tokens", e.Tokens)
	case e.Kind == agent.EventContext && v.Dev:
		return fmt.Sprintf("request: %s, %s, about %d tokens, up to %d for the reply",
			output.Count(len(e.Request.Messages), "message"), output.Count(len(e.Request.Tools), "tool"), e.Tokens, e.Request.MaxTokens)
	case e.Kind == agent.EventReply && (v.Dev || v.Verbose):
		return fmt.Sprintf("reply in %s: %s", took, console.Tokens(e.Usage))
	}
	return ""
}

func shorten(text string, runes int) string {
	for i := range text {
		runes--
		if runes < 0 {
			return text[:i] + "…"
		}
	}
	return text
}

// Warnings returns a log handler that shows warnings. Errors are those of tools and turns, which are shown anyway.
func (v *View) Warnings() slog.Handler { return warnings{v} }

type warnings struct{ view *View }

func (warnings) Enabled(_ context.Context, level slog.Level) bool { return level == slog.LevelWarn }
func (w warnings) WithAttrs([]slog.Attr) slog.Handler             { return w }
func (w warnings) WithGroup(string) slog.Handler                  { return w }

func (w warnings) Handle(_ context.Context, r slog.Record) error {
	text := r.Message
	for a := range r.Attrs {
		if a.Key != "agent" {
			text += fmt.Sprintf("; %s: %s", a.Key, a.Value)
		}
	}
	w.view.Note("warning: %s", console.OneLine(text))
	return nil
}
