package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"leather/internal/page"
	"leather/llm"
)

const (
	hideNext   = "hide_next"
	hideJump   = "hide_jump"
	hideSearch = "hide_search"

	// Room kept beside an input's page, for its frame, the prompt and the paging tools.
	pageOverheadTokens = 512
	minPageBytes       = 512
)

var pagingTools = []ToolDefinition{
	pagingTool(hideNext, "Get the next page of a hide.", "current_page", "integer"),
	pagingTool(hideJump, "Get one page of a hide by its number, from 1.", "page", "integer"),
	pagingTool(hideSearch, "Get the first page of a hide that contains a text.", "query", "string"),
}

func pagingTool(name, description, argument, kind string) ToolDefinition {
	return ToolDefinition{Name: name, Description: description, Schema: fmt.Appendf(nil,
		`{"type":"object","properties":{"hide_id":{"type":"string"},%q:{"type":%q}},"required":["hide_id",%[1]q]}`, argument, kind)}
}

// IsPagingTool reports whether a name is that of a tool with which a run turns its own pages.
func IsPagingTool(name string) bool {
	return name == hideNext || name == hideJump || name == hideSearch
}

// book is an input or a large tool result, and how much of it the model has had.
type book struct {
	*page.Book
	seen    map[int]bool
	highest int
	// read is the number of pages from the start that have all been seen.
	read int
}

// shelf holds a run's books: its inputs in order, then its paged results.
type shelf struct {
	books   []*book
	results int
	// delivered counts the pages seen, each once.
	delivered int
}

func (s *shelf) add(id, source string, content []byte, size int) *book {
	b := &book{Book: page.New(id, source, content, size), seen: map[int]bool{}}
	s.books = append(s.books, b)
	return b
}

// paged reports whether any book has more than one page.
func (s *shelf) paged() bool {
	return slices.ContainsFunc(s.books, func(b *book) bool { return b.Pages() > 1 })
}

// find forgives a wrong id when only one book can be meant.
func (s *shelf) find(id string) (*book, error) {
	var long []string
	only := s.books[0]
	for _, b := range s.books {
		if b.ID() == id {
			return b, nil
		}
		if b.Pages() > 1 {
			only, long = b, append(long, b.ID())
		}
	}
	if len(long) == 1 || len(s.books) == 1 {
		return only, nil
	}
	return nil, fmt.Errorf("there is no hide %q; those with more pages are: %s", id, cmp.Or(strings.Join(long, ", "), "none"))
}

// shelve pages the inputs, in smaller pages than asked for if the first ones would not fit the window.
func (r *run) shelve(system string) {
	size, first := cmp.Or(r.PageSize, page.DefaultSize), 0
	for _, in := range r.Inputs {
		first += min(size, len(in.Content))
	}
	// If the system prompt alone is too much, the window is larger than we were told, or nothing can help.
	if free := r.window.bytes(r.window.room() - estimate(len(system)) - pageOverheadTokens); free > 0 && first > free {
		size = min(size, max(free*2/3/len(r.Inputs), minPageBytes))
	}
	for i, in := range r.Inputs {
		r.shelf.add(cmp.Or(in.ID, "input_"+strconv.Itoa(i+1)), cmp.Or(in.Source, in.Kind), in.Content, size)
	}
}

// deliver returns a page in its frame.
func (r *run) deliver(b *book, n int, hint string) (string, error) {
	cut, err := b.Cut(n)
	if err != nil {
		return "", err
	}
	if !b.seen[n] {
		b.seen[n], b.highest = true, max(b.highest, n)
		r.shelf.delivered++
	}
	for b.seen[b.read+1] {
		b.read++
	}
	cut.ReflectionHint = hint
	r.observe(Event{Kind: EventCut, Cut: &cut})
	return cut.Frame(), nil
}

// firstPage delivers the first page that the model has not seen, of which there must be one.
func (r *run) firstPage(b *book, hint string) string {
	frame, _ := r.deliver(b, b.read+1, hint)
	return frame
}

// resultLimit returns the size in bytes past which each of that many results is paged.
func (r *run) resultLimit(calls int) int {
	system, _, recent := r.talk.split()
	fixed := system.tokens() + recent[0].tokens + r.box.listed.tokens + pageOverheadTokens
	room := r.window.target()
	return max(r.window.bytes(max((room-r.window.correct(fixed))*2/3, room/4))/calls, minPageBytes)
}

// paginate returns a tool's result, or its first page if it is larger than limit or than the settings allow.
func (r *run) paginate(tool, content string, limit int) string {
	size := max(limit/2, minPageBytes)
	if asked := r.def.ResultPaging; asked.Always || asked.Bytes > 0 {
		size = min(cmp.Or(asked.Bytes, page.DefaultSize), limit)
	}
	if r.def.ResultPaging.Always {
		limit = size
	}
	if len(content) <= limit {
		return content
	}
	r.shelf.results++
	return r.firstPage(r.shelf.add("result_"+strconv.Itoa(r.shelf.results), tool, []byte(content), size), "")
}

// turnPage serves a call to a paging tool.
func (r *run) turnPage(t *turn, call llm.ToolCall) (string, error) {
	var args struct {
		HideID json.RawMessage `json:"hide_id"`
		Page   json.Number     `json:"page"`
		Query  string          `json:"query"`
	}
	if json.Unmarshal(call.Arguments, &args) != nil {
		return "", errors.New("page must be a number, and query a string")
	}
	b, err := r.shelf.find(strings.Trim(string(args.HideID), `"`))
	if err != nil {
		return "", err
	}
	n, preface := b.highest+1, ""
	switch {
	case b == t.awaits && t.arrived > 0:
		return "", errors.New("pages come one at a time; first give the facts of the one you have")
	case call.Name == hideJump:
		if n, err = strconv.Atoi(strings.TrimSuffix(args.Page.String(), ".0")); err != nil {
			return "", errors.New("page must be a whole number")
		}
	case call.Name == hideSearch:
		if args.Query == "" {
			return "", errors.New("query is required")
		}
		if n = b.Search(args.Query); n == 0 {
			n, preface = 1, "No page contains that text. This is page 1.\n"
		}
	case b == t.awaits:
		n = b.read + 1
	}
	if b != t.awaits || b.seen[n] {
		frame, err := r.deliver(b, n, "")
		return preface + frame, err
	}
	frame, err := r.deliver(b, n, reflectionHint)
	if err != nil {
		return "", err
	}
	t.arrived = n
	return paragraphs(frame, askForFacts), nil
}
