package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"leather/internal/agent/paging"
	"leather/llm"
)

const (
	hideNext   = "hide_next"
	hideJump   = "hide_jump"
	hideSearch = "hide_search"

	// Room kept beside tool results, for the calls, a page's frame and the paging tools.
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

// pagedText is an input or a large tool result, and how much of it the model has had.
type pagedText struct {
	*paging.Document
	seen    map[int]bool
	highest int
	// readPages is the number of pages from the start that have all been seen.
	readPages int
	// skimmed says that the model has jumped, or found what it searched for, and so has chosen what to read.
	skimmed bool
}

func newPagedText(pages *paging.Document) *pagedText {
	return &pagedText{Document: pages, seen: map[int]bool{}}
}

// recut cuts all of the document anew, and forgets which pages were seen.
func (b *pagedText) recut(size int) {
	b.Recut(1, size)
	*b = *newPagedText(b.Document)
}

// pagedDocuments holds a run's documents: its inputs in order, then its paged results.
type pagedDocuments struct {
	documents []*pagedText
	results   int
	// unread holds the turn's results that leather has paged unasked, and so must see read.
	unread []*input
	// delivered counts the pages seen, each once.
	delivered int
}

func (s *pagedDocuments) add(pages *paging.Document) *pagedText {
	b := newPagedText(pages)
	s.documents = append(s.documents, b)
	return b
}

// find forgives a wrong id when only one document can be meant.
func (s *pagedDocuments) find(id string) (*pagedText, error) {
	var long []string
	only := s.documents[0]
	for _, b := range s.documents {
		if b.ID() == id {
			return b, nil
		}
		if b.Pages() > 1 {
			only = b
			long = append(long, b.ID())
		}
	}
	if len(long) == 1 || len(s.documents) == 1 {
		return only, nil
	}
	return nil, fmt.Errorf("there is no hide %q; those with more pages are: %s", id, cmp.Or(strings.Join(long, ", "), "none"))
}

// frame returns a page that exists, as the model sees it. advice, if set, replaces the frame's own.
func (r *run) frame(pages *paging.Document, n int, advice string) string {
	cut, _ := pages.Cut(n)
	cut.ReflectionHint = advice
	r.observe(Event{Kind: EventCut, Cut: &cut})
	return cut.Frame()
}

// deliver returns a page that exists, and counts it as seen.
func (r *run) deliver(b *pagedText, n int) string {
	if !b.seen[n] {
		b.seen[n] = true
		b.highest = max(b.highest, n)
		r.paged.delivered++
	}
	for b.seen[b.readPages+1] {
		b.readPages++
	}
	return r.frame(b.Document, n, "")
}

// resultLimit returns the size in bytes past which each of that many results is paged.
func (r *run) resultLimit(calls int) int {
	system, _, recent := r.conv.split()
	fixed := system.tokens() + recent[0].tokens + r.state.listed.tokens + pageOverheadTokens
	room := r.window.target()
	return max(r.window.bytes(max(room-r.window.correct(fixed), room/4))/calls, minPageBytes)
}

// paginate returns a tool's result, or its first page if it is larger than limit or than the settings allow.
func (r *run) paginate(tool, content string, limit int) string {
	size := max(limit/2, minPageBytes)
	if asked := r.def.ResultPaging; asked.Always || asked.Bytes > 0 {
		size = min(cmp.Or(asked.Bytes, paging.DefaultSize), limit)
	}
	if r.def.ResultPaging.Always {
		limit = size
	}
	if len(content) <= limit {
		return content
	}
	return r.pageResult(tool, content, size)
}

// pageResult makes a document of a result, and returns its first page.
func (r *run) pageResult(source, content string, size int) string {
	r.paged.results++
	pages := paging.New("result_"+strconv.Itoa(r.paged.results), source, []byte(content), size)
	b := r.paged.add(pages)
	if !r.def.ResultPaging.Always {
		r.paged.unread = append(r.paged.unread, &input{pagedText: b})
	}
	return r.deliver(b, 1)
}

// repageResults takes about that many bytes out of the conversation by paging its tool results, each by its size.
func (r *run) repageResults(bytes int) {
	total := 0
	for _, e := range r.conv {
		if e.Role == llm.ToolResult {
			total += len(e.Content)
		}
	}
	kept := 0.9 - float64(bytes+r.window.bytes(pageOverheadTokens))/float64(max(total, 1))
	for i, e := range r.conv {
		size := max(int(float64(len(e.Content))*kept), minPageBytes)
		if e.Role == llm.ToolResult && len(e.Content) > size+frameBytes {
			e.Content = r.pageResult("tool", e.Content, size)
			r.conv[i] = newEntry(e.Message, e.turn)
		}
	}
}

// readPage serves a call to a paging tool.
func (r *run) readPage(call llm.ToolCall) (string, error) {
	var args struct {
		HideID  json.RawMessage `json:"hide_id"`
		Current json.Number     `json:"current_page"`
		Page    json.Number     `json:"page"`
		Query   string          `json:"query"`
	}
	if json.Unmarshal(call.Arguments, &args) != nil {
		return "", errors.New("page must be a number, and query a string")
	}
	b, err := r.paged.find(strings.Trim(string(args.HideID), `"`))
	if err != nil {
		return "", err
	}
	n, preface := b.highest+1, ""
	switch call.Name {
	case hideNext:
		// Small models get the number wrong, so it counts only if the run has no better one.
		if current, err := args.Current.Int64(); err == nil && b.highest == 0 {
			n = int(current) + 1
		}
	case hideJump:
		n, err = strconv.Atoi(strings.TrimSuffix(args.Page.String(), ".0"))
		if err != nil {
			return "", errors.New("page must be a whole number")
		}
	case hideSearch:
		if args.Query == "" {
			return "", errors.New("query is required")
		}
		n = b.Search(args.Query)
		if n == 0 {
			n, preface = 1, "No page contains that text. This is page 1.\n"
		}
	}
	if _, err := b.Cut(n); err != nil {
		return "", err
	}
	b.skimmed = b.skimmed || call.Name != hideNext && preface == ""
	return preface + r.deliver(b, n), nil
}
