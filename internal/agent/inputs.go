package agent

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"

	"leather/api"
	"leather/internal/agent/paging"
	"leather/llm"
)

const (
	// frameBytes is about what a page's frame adds to its text.
	frameBytes = 200

	notesPreface   = "This input was too long to show whole, so you have read it a page at a time. These are your notes."
	lastPageAdvice = "This is the last page. Your notes above stand for the pages before it."
	unreadRequest  = "You answered before you had read all pages, so here are your notes on the rest. " +
		"Give your final answer now, with these in mind too."
)

// input is a text that the run must read, and the notes that stand for its first pages.
type input struct {
	*pagedText
	// heading tells the inputs of a fan-in apart.
	heading string
	notes   []string
	// images are the pictures that have no note.
	images []llm.Image
	// next is the first page that has no note.
	next int
}

// rest returns the size of the text that no note stands for.
func (in *input) rest() int { return in.BytesFrom(in.next) }

// size returns about how many bytes the input takes in a prompt.
func (in *input) size() int {
	size := len(in.heading) + in.rest() + frameBytes + imageBytes(in.images)
	for _, note := range in.notes {
		size += len(note) + len("\n\n")
	}
	return size
}

// inputState is how a run's inputs reach the model.
//
// They go whole into the first prompt if they fit. If not, notes replace as many pages as it takes.
// An agent that turns pages itself gets the first page of each instead, and notes on any that it leaves unread.
type inputState struct {
	inputs []*input
	// pageSize is the most text of one input that a request may hold.
	pageSize int
	// byTools says that the agent turns the pages.
	byTools bool
	// lookUp says that it may look at the pages that its notes stand for.
	lookUp bool
	notes  noteTaker
}

func (rd *inputState) size() (bytes int) {
	for _, in := range rd.inputs {
		bytes += in.size()
	}
	return bytes
}

var namesPagingTool = regexp.MustCompile(`\bhide_(next|jump|search)\b`)

// openInputs adds the inputs to the paged documents, each as one page.
func (r *run) openInputs(system string) {
	rd := &r.inputState
	rd.pageSize = cmp.Or(r.task.PageSize, math.MaxInt)
	rd.notes.system = system
	if len(r.task.Inputs) == 0 {
		return
	}
	told := namesPagingTool.MatchString(system) ||
		slices.ContainsFunc(r.def.Turns, func(t api.Turn) bool { return namesPagingTool.MatchString(t.Prompt) })
	rd.byTools = told && !r.server.NoTools
	cut := paging.New
	if r.server.TurnsPages || r.def.Layout < notesLayout && len(r.history.Past) > 0 {
		// A fixture and a journal answer by position, so they need the pages with which they were made.
		rd.byTools = true
		rd.pageSize = cmp.Or(r.task.PageSize, paging.DefaultSize)
		cut = paging.NewFull
	}
	for i, given := range r.task.Inputs {
		id := cmp.Or(given.ID, "input_"+strconv.Itoa(i+1))
		text, images := r.visible(given)
		pages := cut(id, cmp.Or(given.Source, given.Kind), text, math.MaxInt)
		if r.def.Layout >= currentLayout {
			pages.FileName = given.Name
		}
		in := &input{pagedText: r.paged.add(pages), images: images, next: 1}
		if r.task.FanIn {
			in.heading = fmt.Sprintf("--- ANALYSIS %d (from: %s) ---\n", i+1, cmp.Or(given.From, given.Source))
		}
		rd.inputs = append(rd.inputs, in)
		// Pages of a size that the user chose fit beside the notes, where those sized to the window would not.
		rd.lookUp = rd.lookUp || in.rest() > rd.pageSize && (len(r.def.Turns) > 0 || r.task.FanIn)
	}
	// The paging tools turn only text.
	rd.byTools = rd.byTools && len(rd.images()) == 0
}

// withInputs returns the turn's prompt: its text, which is the same for every item and so stays in the server's cache,
// and then the inputs, made to fit.
func (r *run) withInputs(t *turn, offer toolList) (string, error) {
	system, _, _ := r.conv.split()
	beside := system.tokens() + offer.tokens + messageTokens + estimate(len(t.text))
	free := func() int {
		tokens := r.window.room() - r.window.correct(beside)
		if len(offer.tools) > 0 {
			tokens -= r.window.size / 5 // for what the tools return
		}
		// If the rest of the prompt is too much by itself, the window is larger than we were told, or nothing can help.
		return max(r.window.bytes(max(tokens, r.window.size/8)), minPageBytes)
	}
	if r.inputState.byTools && !t.catchUp {
		return paragraphs(t.text, r.firstPages(free())), nil
	}
	if err := r.reduce(free, t.catchUp); err != nil {
		return "", err
	}
	return paragraphs(t.text, r.showInputs()), nil
}

// firstPages returns the first page of each input, in smaller pages than asked for if those would not fit.
func (r *run) firstPages(free int) string {
	rd := &r.inputState
	need := 0
	for _, in := range rd.inputs {
		need += min(rd.pageSize, in.rest()) + frameBytes
	}
	if need > free {
		rd.pageSize = min(rd.pageSize, max(free*2/3/len(rd.inputs), minPageBytes))
	}
	blocks := make([]string, len(rd.inputs))
	for i, in := range rd.inputs {
		in.recut(rd.pageSize)
		blocks[i] = in.heading + r.deliver(in.pagedText, 1)
	}
	return paragraphs(blocks...)
}

// showInputs returns each input's notes, and the rest of its text as one page.
func (r *run) showInputs() string {
	blocks := make([]string, len(r.inputState.inputs))
	for i, in := range r.inputState.inputs {
		var notes, rest, advice string
		if len(in.notes) > 0 {
			notes = paragraphs(notesPreface, paragraphs(in.notes...))
			advice = lastPageAdvice
		}
		if in.next <= in.Pages() {
			in.Recut(in.next, math.MaxInt)
			rest = r.frame(in.Document, in.next, advice)
		}
		blocks[i] = in.heading + paragraphs(notes, rest)
	}
	return paragraphs(blocks...)
}

// catchUp has the model answer a turn again if it has left pages unread: those of its tool results,
// and after the last turn those of inputs whose pages it turns itself.
func (r *run) catchUp(t *turn, answer string) (string, error) {
	rd := &r.inputState
	unread := r.paged.unread
	r.paged.unread = nil
	if r.answersByPosition() {
		unread = nil
	}
	// A fixture that turns pages has replies for notes only if the agent has no turns and one input.
	scripted := r.server.TurnsPages && (len(r.def.Turns) > 0 || r.task.FanIn) || r.journal.replaying && r.def.Layout < notesLayout
	if t.last && rd.byTools && !scripted {
		unread = slices.Concat(rd.inputs, unread)
	}
	unread = slices.DeleteFunc(unread, func(in *input) bool {
		return len(in.images) == 0 && (in.skimmed || in.readPages == in.Pages())
	})
	if len(unread) == 0 {
		return answer, nil
	}
	for _, in := range unread {
		in.next = in.readPages + 1
	}
	inputs, pageSize := rd.inputs, rd.pageSize
	rd.inputs, rd.notes.merged = unread, 0
	answer, err := r.turn(&turn{scope: t.scope, last: t.last, inputs: true, catchUp: true, text: unreadRequest})
	rd.inputs = inputs
	rd.pageSize = pageSize
	r.paged.unread = nil
	return answer, err
}

// answersByPosition reports whether the replies come from a fixture or a journal that has none for notes on tool results.
func (r *run) answersByPosition() bool {
	return r.def.Layout < notesLayout || r.def.Provider == api.ProviderFixture && r.server.Window == 0
}
