// Package chat is a conversation between a person and an agent. Each turn is
// one run, which inherits the messages of the turn before. Start reading at [Session.Run].
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"

	"leather/internal/agent"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/llm"
)

// Session is one conversation at a terminal. Set its exported fields, and call Run.
type Session struct {
	Partner Partner
	Input   Input
	View    *View
	// Approve is [work.Once.Ask].
	Approve func(context.Context, agent.Call) (d agent.Decision, by string, err error)
	// Attached are the files that go with the next message.
	Attached []Attachment
	// WorkDir is where the relative paths of files start.
	WorkDir string
	// Stats shows the tokens of each turn.
	Stats bool
	// Record is the conversation, which is saved in Dir after each change, unless that is empty.
	Record Record
	Dir    string

	// profile is the agent as it was at the start, with the window of the newest turn.
	profile Profile
	// mu guards stop, and lets only one of a run and its subagents at a time ask a question.
	mu   sync.Mutex
	stop context.CancelFunc
}

// Run answers first, unless it is empty, and then each line until the person leaves or ctx ends.
func (s *Session) Run(ctx context.Context, first string) (err error) {
	if s.profile, err = s.Partner.Describe(ctx); err != nil {
		return err
	}
	// A Ctrl-C that comes between two listeners must not end the process.
	ignored := make(chan os.Signal, 1)
	signal.Notify(ignored, os.Interrupt)
	defer signal.Stop(ignored)
	s.greet()
	line := first
	for {
		goOn := s.handleLine(ctx, line)
		if !goOn || ctx.Err() != nil {
			return nil
		}
		waiting, stop := signal.NotifyContext(ctx, os.Interrupt)
		line, err = s.Input.Line(waiting, s.completions)
		stop()
		switch {
		case errors.Is(err, errLongLine):
			s.View.Note("error: %v", err)
		case errors.Is(err, io.EOF), errors.Is(err, context.Canceled):
			return nil
		case err != nil:
			return fmt.Errorf("read a line: %w", err)
		}
	}
}

func (s *Session) greet() {
	if _, typed := s.Input.(*Editor); typed {
		where := strings.TrimSuffix(s.profile.Model+", in "+s.profile.WorkDir, ", in ")
		s.View.Note("%s on %s. /help lists the commands; Ctrl-D leaves.", s.profile.Name, where)
	}
	if len(s.Record.Messages) > 0 {
		s.View.Note("resumed after %s; /show prints the conversation", output.Count(s.Record.Turns, "turn"))
	}
}

// handleLine acts on a line, and reports whether the conversation goes on.
func (s *Session) handleLine(ctx context.Context, line string) bool {
	ctx, stop := signal.NotifyContext(ctx, os.Interrupt)
	defer stop()
	s.mu.Lock()
	s.stop = stop
	s.mu.Unlock()

	words := strings.Fields(line)
	if len(words) == 0 {
		return true
	}
	name, isCommand := commandIn(line)
	i := slices.IndexFunc(commands(), func(c command) bool { return isCommand && c.name == name })
	switch {
	case len(words) == 1 && (name == "quit" || name == "exit"):
		s.View.Print("bye\n")
		return false
	case isCommand && name == "attach":
		s.attach(ctx, strings.TrimPrefix(strings.TrimSpace(line), words[0]))
	case i >= 0 && len(words) == 1:
		commands()[i].run(s, ctx)
	default:
		message, err := s.Partner.Message(line)
		switch {
		case err == nil:
			s.turn(ctx, message, false)
		case i >= 0:
			s.View.Note("error: /%s takes no arguments", name)
		default:
			s.View.Note("error: %v", err)
		}
	}
	return true
}

// turn carries out one run, and reports whether it succeeded. A failure ends only the turn.
func (s *Session) turn(ctx context.Context, message string, compact bool) bool {
	t := Turn{Message: message, Earlier: s.Record.Messages, Compact: compact, Approve: s.Approve, Stream: s.View.Stream}
	if !compact {
		t.Attached = s.Attached
	}
	report, err := s.Partner.Answer(ctx, t)
	s.View.Progress.Clear()
	s.View.makeWay()
	switch {
	case err == nil:
	case ctx.Err() != nil:
		if e, typed := s.Input.(*Editor); typed {
			fmt.Fprint(e.screen, "\r") // over the ^C that the terminal echoed
		}
		s.View.Note("interrupted")
	default:
		s.View.Note("error: %v", err)
	}
	if report.Run == nil {
		return false
	}
	if !compact {
		s.Attached = nil
	}
	s.profile.Window = cmp.Or(report.Result.Window, s.profile.Window)
	s.Record.add(report.Result, err == nil && !compact)
	if s.Stats {
		s.View.Note("tokens: %s", console.Tokens(report.Result.Usage))
	}
	s.save()
	return err == nil
}

// Ask puts a question in the middle of a turn. Leaving it unanswered stops the turn.
func (s *Session) Ask(ctx context.Context, question string) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	resume := s.View.Progress.Pause()
	defer resume()
	s.View.makeWay()
	// An editor redraws its prompt at each key, so that must be short.
	i := max(0, strings.LastIndex(question, "["))
	s.View.Note("%s", strings.TrimSpace(question[:i]))
	answer, err := s.Input.Answer(ctx, question[i:])
	if err != nil && ctx.Err() == nil {
		s.stop()
	}
	return answer, err
}

func (s *Session) save() {
	if s.Dir == "" {
		return
	}
	if err := s.Record.save(s.Dir, s.View.secrets.Scrub); err != nil {
		s.View.Note("warning: the conversation is not saved for --resume: %v", err)
		s.Dir = ""
	}
}

// context returns the messages that the next turn starts with.
func (s *Session) context() []llm.Message {
	if len(s.Record.Messages) == 0 && s.profile.SystemPrompt != "" {
		return []llm.Message{{Role: llm.System, Content: s.profile.SystemPrompt}}
	}
	return s.Record.Messages
}
