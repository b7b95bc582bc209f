package server

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/internal/work/search"
	"leather/store"
)

const (
	// indexPatience is how long a search spends on records that are not indexed yet, before it answers without the rest.
	indexPatience = 2 * time.Second
	// keysAtOnce is the most matches that are asked of the index at a time.
	keysAtOnce = 1000
)

// searchedKinds are in the order in which their ids are looked through.
var searchedKinds = []string{api.KindRun, api.KindArtifact, api.KindHide}

// searcher answers one search: first with the records whose ids start with what was typed, and then with those that have its words.
type searcher struct {
	objects *lister
	read    store.Reader
	typed   string
	words   search.Query
	// queries holds the filters for each kind that is searched. They differ only in that kind.
	queries []query
	// scrub removes what the caller may not read, and so may not find either.
	scrub func(string) string

	hits []wire.Hit[api.Named]
	// cursors holds where the search goes on after each hit: KIND/NAME among the ids, and a key among the words.
	cursors []string
}

func (s *Server) search(w http.ResponseWriter, r *http.Request) error {
	f, err := s.newSearcher(r)
	if err != nil {
		return err
	}
	var found wire.Found[api.Named]
	found.Unindexed, err = search.CatchUp(r.Context(), s.opts.Store, indexPatience)
	if err != nil {
		return fmt.Errorf("bring the search index up to date: %w", err)
	}
	if err := f.find(r.URL.Query().Get("continue")); err != nil {
		return err
	}
	found.Items = f.hits
	if limit := f.queries[0].limit; f.full() {
		found.Items, found.Metadata.Continue = f.hits[:limit], f.cursors[limit-1]
	}
	return reply(w, http.StatusOK, found)
}

func (s *Server) newSearcher(r *http.Request) (_ *searcher, err error) {
	f := &searcher{
		objects: s.objects, read: s.opts.Store.Read(r.Context()), typed: strings.TrimSpace(r.URL.Query().Get("q")),
		scrub: s.scrubFor(r), hits: []wire.Hit[api.Named]{},
	}
	f.words, err = search.Parse(f.typed)
	if err != nil {
		return nil, Refuse(http.StatusBadRequest, "%v", err)
	}
	kinds := searchedKinds
	if name := r.URL.Query().Get("kind"); name != "" {
		kinds = []string{name}
	}
	for _, name := range kinds {
		kind, err := searchedKind(name)
		if err != nil {
			return nil, err
		}
		q, err := s.parseQuery(r, kind)
		if err != nil {
			return nil, err
		}
		f.queries = append(f.queries, q)
	}
	return f, nil
}

func searchedKind(name string) (*api.Kind, error) {
	kind := api.FindKind(name)
	if kind == nil || !slices.Contains(searchedKinds, kind.Name) {
		return nil, Refuse(http.StatusBadRequest, "%q cannot be searched, only runs, artifacts and hides", name)
	}
	return kind, nil
}

// full reports whether there is a hit beyond the page, which shows that there is another page.
func (f *searcher) full() bool { return f.queries[0].limit > 0 && len(f.hits) > f.queries[0].limit }

func (f *searcher) add(record api.Named, snippet []search.Part, cursor string) {
	f.queries[0].shorten(record, f.scrub)
	f.hits = append(f.hits, wire.Hit[api.Named]{Record: record, Snippet: snippet})
	f.cursors = append(f.cursors, cursor)
}

// find collects the hits that follow a cursor, which is empty for the first page.
func (f *searcher) find(cursor string) error {
	if key, err := strconv.ParseInt(cursor, 10, 64); err == nil {
		return f.findWords(store.SearchKey(key))
	}
	kind, after, _ := strings.Cut(cursor, "/")
	first := slices.IndexFunc(f.queries, func(q query) bool { return cursor == "" || q.kind.Name == kind })
	if first < 0 {
		return Refuse(http.StatusBadRequest, "continue %q does not come from this search", cursor)
	}
	for _, q := range f.queries[first:] {
		q.after, after = after, ""
		if err := f.findIDs(q); err != nil {
			return err
		}
	}
	return f.findWords(0)
}

// idPrefix returns what was typed as the start of an id of a kind, or "".
// Every id starts with its kind, so a word such as run or art is only a word.
func (f *searcher) idPrefix(kind *api.Kind) string {
	name := strings.ToLower(kind.Name)
	prefix := strings.TrimPrefix(f.typed, name+"/")
	if strings.HasPrefix(name, prefix) {
		return ""
	}
	return prefix
}

func (f *searcher) findIDs(q query) error {
	q.prefix = f.idPrefix(q.kind)
	if q.prefix == "" || f.full() {
		return nil
	}
	if q.limit > 0 {
		q.limit += 1 - len(f.hits)
	}
	records, _, err := f.objects.recordPage(f.read, q)
	if err != nil {
		return err
	}
	for _, record := range records {
		text, err := search.TextOf(f.read, record, f.scrub)
		if err != nil {
			return err
		}
		f.add(record, search.Beginning(text), q.kind.Name+"/"+record.Head().Name)
	}
	return nil
}

func (f *searcher) findWords(before store.SearchKey) error {
	if f.full() {
		return nil
	}
	filter, err := f.indexFilter(before)
	if err != nil {
		return err
	}
	for {
		keys, err := f.objects.store.Search(f.read.Context(), filter)
		if err != nil {
			return err
		}
		for _, key := range keys {
			if err := f.consider(key); err != nil || f.full() {
				return err
			}
		}
		if len(keys) < filter.Limit {
			return nil
		}
		filter.Before, filter.Limit = keys[len(keys)-1], keysAtOnce
	}
}

// indexFilter leaves to the index as much of the filters as it can judge.
func (f *searcher) indexFilter(before store.SearchKey) (filter store.SearchFilter, err error) {
	q := f.queries[0]
	fields := map[string]string{}
	for field := range q.kind.Selectable(q.kind.New("")) {
		if value := q.exact(field); value != "" {
			fields[field] = value
		}
	}
	if len(f.queries) == 1 {
		fields[search.KindField] = q.kind.Name
	}
	filter = store.SearchFilter{Terms: f.words.IndexTerms(fields), Before: before, Limit: keysAtOnce}
	if q.limit > 0 && q.limit < keysAtOnce {
		filter.Limit = q.limit + 1
	}
	if !q.since.IsZero() {
		filter.From, err = f.read.FirstKeySince(q.since)
	}
	return filter, err
}

// consider adds a record that the index has named, if it passes the filters and still has the words.
func (f *searcher) consider(key store.SearchKey) error {
	record, err := f.read.Record(key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	kind := api.KindOf(record)
	prefix := f.idPrefix(kind)
	foundByID := prefix != "" && strings.HasPrefix(record.Head().Name, prefix)
	if foundByID || !slices.ContainsFunc(f.queries, func(q query) bool { return q.kind == kind && q.matches(record) }) {
		return nil
	}
	text, err := search.TextOf(f.read, record, f.scrub)
	if err != nil {
		return err
	}
	if snippet, ok := f.words.Snippet(text); ok {
		f.add(record, snippet, fmt.Sprint(key))
	}
	return nil
}
