package store

import (
	"context"
	"fmt"
)

// bookmarkPrefix keeps a run's bookmark apart from the draft of its text.
const bookmarkPrefix = "page:"

// Bookmark is the page of a long text that a run is reading, for whoever follows the run.
// It is kept as a [Draft] is, from its first page on.
type Bookmark struct {
	open  func() *Draft
	draft *Draft
}

// OpenBookmark returns a run's bookmark, which is on no page. Close it.
func (s *Store) OpenBookmark(ctx context.Context, run string) *Bookmark {
	return &Bookmark{open: func() *Draft { return s.OpenDraft(ctx, bookmarkPrefix+run) }}
}

// Set moves the bookmark, or with 0 takes it out. It does not block.
func (b *Bookmark) Set(page, pages int) {
	if b.draft == nil && page > 0 {
		b.draft = b.open()
	}
	if b.draft != nil {
		b.draft.Set(fmt.Sprint(page, pages))
	}
}

// Close removes the bookmark.
func (b *Bookmark) Close() {
	if b.draft != nil {
		b.draft.Close()
	}
}

// ReadBookmark returns the page of a run's [Bookmark], or 0.
func (s *Store) ReadBookmark(ctx context.Context, run string) (page, pages int, err error) {
	text, err := s.ReadDraft(ctx, bookmarkPrefix+run)
	if text == "" {
		return 0, 0, err
	}
	_, err = fmt.Sscan(text, &page, &pages)
	return page, pages, err
}
