package agent

import (
	"cmp"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"leather/internal/base/textx"
)

// Transcript writes steps for a person to read. Each is written by itself, so
// a journal can be printed as it grows. Control characters are spelled out.
func Transcript(w io.Writer, steps []Step) error {
	for _, s := range steps {
		heading, body := s.describe()
		text := fmt.Appendf(nil, "%s %s\n", s.At.Local().Format(time.TimeOnly), strings.ReplaceAll(escapeControls(heading), "\n", `\n`))
		for line := range strings.Lines(escapeControls(body)) {
			text = fmt.Appendln(text, strings.TrimRight("    "+line, " \n"))
		}
		if _, err := w.Write(text); err != nil {
			return err
		}
	}
	return nil
}

func (s Step) describe() (heading, body string) {
	took := s.Duration.Std().Round(time.Millisecond)
	switch s.Kind {
	case StepHook:
		return "hook " + s.Name, ""
	case StepHookFailure:
		return "hook " + s.Name + " failed", s.Error
	case StepWarning:
		return "warning", s.Text
	case StepCache:
		return "answer from the cache, which skips a Lifecycle's outputs", s.Text
	case StepInstructions:
		return "instructions from MCP servers", "" // the system prompt, which follows, holds them
	case StepClear:
		return "conversation cleared", ""
	case StepPrompt:
		return fmt.Sprintf("user (turn %d)", s.Turn), s.Text
	case StepTools:
		names := make([]string, len(s.Tools))
		for i, tool := range s.Tools {
			names[i] = tool.Name
		}
		return "tools: " + cmp.Or(strings.Join(names, ", "), "none"), ""
	case StepServer:
		return "model server", s.Server.String()
	case StepReply, StepSummary, StepNote:
		return s.describeReply(took)
	case StepOverflow:
		return "request too large for the model", s.Error
	case StepApproval:
		if s.Approved {
			return "tool " + s.Name + " approved", s.Text
		}
		return "tool " + s.Name + " denied", s.Text
	case StepStart:
		return "tool " + s.Name + " started", ""
	case StepUnsent:
		return "tool " + s.Name + " has to wait", s.Error
	case StepResult:
		switch {
		case s.Error != "":
			return fmt.Sprintf("tool %s failed (%s)", s.Name, took), s.Error
		case s.Replayed:
			return "tool " + s.Name + " replayed", s.Text
		}
		return fmt.Sprintf("tool %s returned (%s)", s.Name, took), s.Text
	case StepFailure:
		return "attempt failed", s.Error
	case StepBegin, StepWait, StepDone, StepSkipped, StepFailed:
		what, body := s.describePipelineStep(took)
		return fmt.Sprintf("step %s (%s) %s", s.Name, s.Action, what), body
	}
	return s.Kind, s.Text
}

func (s Step) describePipelineStep(took time.Duration) (what, body string) {
	switch {
	case s.Kind == StepBegin && s.Approved:
		return "started, with approval", s.Text
	case s.Kind == StepBegin:
		return "started", s.Text
	case s.Kind == StepWait:
		return "has to wait", s.Error
	case s.Kind == StepSkipped:
		return "skipped", ""
	case s.Kind == StepFailed:
		return "failed", s.Error
	case s.Error != "":
		return "failed, and the run goes on", s.Error
	case s.Data != nil:
		return fmt.Sprintf("returned %d bytes that are not text (%s)", len(s.Data), took), ""
	case s.Run != "":
		return fmt.Sprintf("returned (%s, %s)", took, s.Run), s.Text
	}
	return fmt.Sprintf("returned (%s)", took), s.Text
}

func (s Step) describeReply(took time.Duration) (heading, body string) {
	if s.Reply == nil {
		return "summary failed", s.Error
	}
	who, about := "assistant", ""
	switch s.Kind {
	case StepSummary:
		who = "summary"
	case StepNote:
		who = "notes on " + s.Name
	}
	if s.Estimated {
		about = "about "
	}
	m, usage := s.Reply.Message, s.Reply.Usage
	if m.Reasoning != "" {
		body = "(reasoning) " + m.Reasoning
	}
	body = paragraphs(body, m.Content)
	for _, call := range m.ToolCalls {
		body += fmt.Sprintf("\ncalls %s %s", call.Name, cmp.Or(call.Malformed, textx.CanonicalJSON(call.Arguments)))
	}
	heading = fmt.Sprintf("%s (%s%d+%d tokens, %s, %s)",
		who, about, usage.PromptTokens, usage.CompletionTokens, took, s.Reply.Finish)
	return heading, strings.TrimPrefix(body, "\n")
}

// escapeControls spells out what a terminal would obey or reorder instead of showing.
func escapeControls(text string) string {
	var b strings.Builder
	for _, c := range strings.ReplaceAll(text, "\r\n", "\n") {
		if c != '\n' && c != '\t' && (unicode.IsControl(c) || unicode.Is(unicode.Bidi_Control, c)) {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		} else {
			b.WriteRune(c)
		}
	}
	return b.String()
}
