package agent

import (
	"fmt"
	"log/slog"
)

const (
	reflectionPreamble = "The input is too long to show at once, so you will read it a page at a time. " +
		"After each page, note its key facts: the page is then removed and only your notes stay. " +
		"Call hide_next when you are told to. Give your final answer only when you are asked for it."
	reflectionHint = "Do not guess at pages you have not seen, and do not give your final answer yet."
	askForFacts    = "List three to five key facts from this page. Call no tool."
)

// reflect has the model read an input page by page, keeping only its notes, and then answer.
func (r *run) reflect(system string, b *book) (string, error) {
	r.log(slog.LevelInfo, "reflection mode active", "hide_id", b.ID(), "pages", b.Pages())
	r.system(paragraphs(reflectionPreamble, system, r.Message))
	for b.read < b.Pages() {
		first := r.turns + 1
		n, note, err := r.readPage(b)
		if err != nil {
			return "", err
		}
		if note != "" {
			r.talk.keepNote(first, fmt.Sprintf("Give the key facts of page %d of %d.", n, b.Pages()))
		}
	}
	last := fmt.Sprintf("You have read all %d pages. From your notes, give your final answer now, as your instructions say.", b.Pages())
	t := &turn{last: true}
	if r.Chat != nil {
		t.scope = &r.def.Scope // a task may be to act on what was read
	}
	return r.turn(t, paragraphs(last, r.Message))
}

// readPage gets a note on one new page. A model that does not fetch the page is handed it.
func (r *run) readPage(b *book) (n int, note string, err error) {
	if b.read > 0 {
		t := &turn{scope: &r.def.Scope, paging: true, note: true, awaits: b}
		note, err = r.turn(t, fmt.Sprintf("Call hide_next with hide_id %q and current_page %d.", b.ID(), b.read))
		if err != nil || t.arrived > 0 {
			return t.arrived, note, err
		}
	}
	n = b.read + 1
	note, err = r.turn(&turn{note: true}, paragraphs(r.firstPage(b, reflectionHint), askForFacts))
	return n, note, err
}
