package agent

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"

	"leather/internal/agent/paging"
	"leather/llm"
)

const (
	notesRequest = "The input for your task is too long to show at once, so you get it a page at a time. " +
		"Do not do the task yet. Take notes on the page below: all that the task will need from it, " +
		"with names and numbers exact, as briefly as you can. If it needs nothing, say so. Only your notes are kept."
	notesAdvice = "Do not guess at pages you have not seen."
	notesCue    = "Your notes on this page:"
	notesCutOff = "(These notes were cut off.)"
)

// noteTaker is what the requests for notes have in common, and what their replies have taught.
type noteTaker struct {
	system string
	// request is the text ahead of each page. It is made for the first one.
	request string
	// smaller is the size of pages since a note needed more room than a reply has, or 0.
	smaller int
	// verbose says that smaller pages did not make the notes fit.
	verbose bool
	// thinks says that the model needs its whole reserve before it writes anything.
	thinks bool
	// merged is the size of the inputs when they were last made one text.
	merged int
}

// reduce takes notes until the inputs fit in free bytes. With all, no page is left as it is.
// free is asked again after each call, as the server's counts change it.
func (r *run) reduce(free func() int, all bool) error {
	rd := &r.inputState
	for {
		longest := slices.MaxFunc(rd.inputs, func(a, b *input) int { return cmp.Compare(a.rest(), b.rest()) })
		over := rd.size() - free()
		images := rd.images()
		textIsShort := longest.rest() <= max(imageBytes(images), r.window.bytes(r.noteTokens()))
		var err error
		switch {
		case len(images) > maxImagesAtOnce, len(images) > 0 && (all || over > 0 && textIsShort):
			err = r.takeImageNote(rd.firstWithImages())
		case longest.rest() > rd.pageSize || all && longest.rest() > 0:
			err = r.takeNote(longest, rd.pageSize)
		case over <= 0:
			return nil
		case longest.rest() > r.window.bytes(r.noteTokens()):
			// The page is no longer than it must be, so that the answer is written from as much of the text as can be.
			enough := (over + r.window.bytes(r.noteTokens())) * 11 / 10
			err = r.takeNote(longest, enough)
		default:
			err = r.mergeInputs()
			all = false
		}
		if err != nil {
			return err
		}
	}
}

// mergeInputs makes one text of notes and short inputs that are too long together, to be read in its turn.
func (r *run) mergeInputs() error {
	rd := &r.inputState
	size := rd.size()
	if rd.notes.merged > 0 && size >= rd.notes.merged {
		return terminalf("the input does not fit the window of %d tokens, and the model's notes on it get no shorter", r.window.size)
	}
	rd.notes.merged = size
	merged := paging.New("notes", "notes", []byte(r.showInputs()), math.MaxInt)
	rd.inputs = []*input{{pagedText: newPagedText(merged), next: 1}}
	rd.pageSize = math.MaxInt
	return nil
}

// noteRequest returns the request for notes on a page. The page comes last, so that the server has the rest in its cache.
func (r *run) noteRequest(frame string, images ...llm.Image) (ask conversation) {
	n := &r.inputState.notes
	if n.request == "" {
		n.request = paragraphs(notesRequest, r.taskText())
	}
	if n.system != "" {
		ask.add(llm.Message{Role: llm.System, Content: n.system}, 0)
	}
	ask.add(llm.Message{Role: llm.User, Content: paragraphs(n.request, frame, notesCue), Images: images}, 0)
	return ask
}

// taskText returns all that the run will be asked beyond its system prompt.
func (r *run) taskText() (task string) {
	for _, t := range r.def.Turns {
		task = paragraphs(task, r.render(t.Prompt))
	}
	task = paragraphs(task, r.task.Message)
	if len(r.def.OutputSchema) > 0 {
		task = paragraphs(task, r.schemaPrompt())
	}
	if task == "" {
		return ""
	}
	return "The task, for later:\n" + task
}

// pageCapacity returns the bytes of the largest page that a request for notes can hold, with a margin for the estimate.
func (r *run) pageCapacity() int {
	beside := r.noteRequest("").tokens() + estimate(frameBytes)
	tokens := max(r.window.room()-r.window.correct(beside), r.window.size/8)
	return max(r.window.bytes(tokens)*9/10, minPageBytes)
}

// noteTokens returns the room for a note's text, which must be well short of a page for notes to make an input smaller.
func (r *run) noteTokens() int {
	return max(min(r.window.reserve, r.window.room()/4), minReplyTokens)
}

// takeNote replaces an input's next page, of at most size bytes, with the model's notes on it.
func (r *run) takeNote(in *input, size int) error {
	n := &r.inputState.notes
	if len(in.notes) == 0 {
		r.log(slog.LevelInfo, "reflection mode active", "hide_id", in.ID(), "bytes", in.rest())
	}
	if r.server.TurnsPages {
		// This reply is the one that turns the page.
		r.cutPage(in, size)
		if _, err := r.askForNote(in); err != nil {
			return err
		}
	}
	for retried := false; ; {
		pageBytes := r.cutPage(in, size)
		step, err := r.askForNote(in)
		if err != nil {
			return err
		}
		if step.Kind == StepOverflow {
			smallest := r.cutPage(in, size) >= pageBytes && pageBytes <= minPageBytes
			if smallest || r.promptTokens() >= r.window.limit {
				return r.tooLarge(step)
			}
			size = min(size, max(pageBytes*9/10, minPageBytes))
			continue
		}
		note := noteIn(step.Reply)
		cutOff := step.Reply.Finish == llm.FinishLength
		switch {
		case note == "" && !retried:
			retried = true
			n.thinks = n.thinks || cutOff
			continue
		case note == "" && cutOff:
			return terminalf("the model wrote no notes on page %d of %s before it was cut off; raise completionReserve", in.next, in.ID())
		case note == "":
			return terminalf("the model wrote no notes on page %d of %s (finish reason %s)", in.next, in.ID(), step.Reply.Finish)
		case cutOff:
			again := n.trySmallerPages(pageBytes)
			if again {
				continue
			}
			r.log(slog.LevelWarn, "notes cut off; raise completionReserve if they need more room", "hide_id", in.ID(), "page", in.next)
			note += "\n" + notesCutOff
		}
		in.notes = append(in.notes, fmt.Sprintf("Notes on page %d:\n%s", in.next, note))
		in.next++
		return nil
	}
}

// noteIn returns a reply's text, or nothing if the reply is a tool call or the provider broke it off.
func noteIn(reply *llm.Reply) string {
	brokenOff := reply.Finish != llm.FinishLength && slices.Contains(unfinished, reply.Finish)
	if brokenOff || len(reply.Message.ToolCalls) > 0 {
		return ""
	}
	return strings.TrimSpace(reply.Message.Content)
}

// trySmallerPages follows a note that was cut off. If half a page fills the reply too, the model would fill it on any page.
func (n *noteTaker) trySmallerPages(pageBytes int) bool {
	if n.verbose || n.smaller > 0 {
		n.verbose, n.smaller = true, 0
		return false
	}
	n.smaller = max(pageBytes/2, minPageBytes)
	return true
}

// cutPage makes an input's next page as large as it can be up to size, and returns its size.
func (r *run) cutPage(in *input, size int) int {
	most := min(r.pageCapacity(), r.inputState.pageSize, cmp.Or(r.inputState.notes.smaller, math.MaxInt))
	in.Recut(in.next, min(size, most))
	if size < most {
		in.Recut(in.next+1, most)
	}
	return in.rest() - in.BytesFrom(in.next+1)
}

// askForNote returns the reply to a request for notes on an input's next page, or its refusal.
func (r *run) askForNote(in *input) (*Step, error) {
	subject := fmt.Sprintf("page %d of %s", in.next, in.ID())
	return r.askForNotes(subject, in.heading+r.frame(in.Document, in.next, notesAdvice))
}

// askForNotes returns the reply to a request for notes on a text and its pictures, or its refusal.
func (r *run) askForNotes(subject, text string, images ...llm.Image) (*Step, error) {
	ask := r.noteRequest(text, images...)
	if r.renderErr != nil {
		return nil, r.renderErr
	}
	size := r.noteTokens()
	if r.inputState.notes.thinks || r.window.reserve > r.window.size/2 {
		size = r.window.reserve
	}
	q := r.newModelRequest(ask, toolList{}, size)
	q.subject = subject
	return r.complete(StepNote, q)
}
