package intake

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"leather/internal/work/intake/poll"
	"leather/store"
)

const (
	// maxPagesPerPoll bounds one walk. The next poll goes on where it stopped.
	maxPagesPerPoll = 100
	// unconditionalEvery is how often a JSON reply is asked for whole, in case it is a full page that has gained a second.
	unconditionalEvery = 30
)

// listing is how far a worker has come through the pages of its URL.
//
// A poll stops at the first page with nothing new. That is enough if the newest items come first, which nothing promises.
// So a listing of N pages is also read through on every Nth poll, which on average costs one more request for each.
// The zero value reads through at once.
type listing struct {
	// pollsToSkip counts down to the next poll that reads through.
	pollsToSkip int
	// stopped is the page at which a walk was cut short, if any.
	stopped cursor
}

// cursor identifies a page of a listing. The zero value is the first.
type cursor struct {
	link  string
	index int
	// silent says that the page is still part of the baseline.
	silent bool
}

// site is the source of a Worker with a URL.
type site struct {
	poller  *poller
	listing listing
	fetches int
}

func (*site) hints() <-chan struct{} { return nil }

func (*site) close() {}

// walk reads the pages in one poll.
type walk struct {
	site    *site
	poller  *poller
	mark    pollMark
	visited map[string]bool
	dropped int
	note    string
}

func (s *site) poll(ctx context.Context) (health PollHealth, pause time.Duration) {
	p := s.poller
	mark, err := p.mark(ctx)
	if err != nil {
		return PollHealth{Err: err}, 0
	}
	w := walk{site: s, poller: p, mark: mark, visited: map[string]bool{}}
	stopped := s.listing.stopped
	through := s.listing.pollsToSkip <= 0 && stopped.link == ""
	s.listing.pollsToSkip--
	s.fetches++
	start := cursor{}
	if p.worker.Spec.Output.DedupKey == "" {
		start = stopped // With no key, the front is always new.
	}
	caughtUp, err := w.readFrom(ctx, start, through)
	if caughtUp && stopped.link != "" {
		clear(w.visited)
		_, err = w.readFrom(ctx, stopped, true)
	}
	if w.note == "" && w.dropped > 0 {
		w.note = fmt.Sprintf("%d objects lack the dedupKey %q and were left out", w.dropped, p.worker.Spec.Output.DedupKey)
	}
	return PollHealth{Err: err, Note: w.note}, 0
}

// readFrom stores page after page. Unless it is to read through, it ends at one with nothing new, and reports that.
func (w *walk) readFrom(ctx context.Context, at cursor, through bool) (caughtUp bool, err error) {
	for range maxPagesPerPoll {
		batch, err := w.read(ctx, at, through)
		if err != nil {
			return false, err
		}
		if w.visited[batch.Digest] {
			return false, w.end(ctx, at.index) // The links go round, or the server ignores the page's number.
		}
		w.visited[batch.Digest] = true
		w.dropped += batch.Dropped
		result, err := w.save(ctx, batch, saveOptions{first: at.link == "", silent: at.silent})
		if err != nil {
			w.stopAt(at)
			return false, err
		}
		if result.full != "" {
			w.stopAt(at)
			w.note = result.full
			return false, nil
		}
		// After a 304 there are still as many pages as before, though it may name none.
		if batch.Next == "" && !batch.Validators.Paged {
			return false, w.end(ctx, at.index+1)
		}
		if batch.Next == "" || result.added == 0 && !through {
			return true, nil
		}
		// Until the last page has been reached once, what lies beyond a known item is older than the baseline.
		inBaseline := w.poller.worker.Spec.Baseline && (!w.mark.Polled || !w.mark.ReadThrough && result.known > 0)
		at = cursor{link: batch.Next, index: at.index + 1, silent: at.silent || inBaseline}
	}
	w.stopAt(at)
	w.note = fmt.Sprintf("it has read %d pages; the rest is left for a later poll", at.index)
	return false, nil
}

// save stores a batch. With fullArticle, each new entry is stored as soon as its article has come, or has failed to.
func (w *walk) save(ctx context.Context, batch *poll.Batch, opts saveOptions) (saveResult, error) {
	for {
		result, err := w.poller.save(ctx, batch, opts)
		if err != nil || !result.lacksArticle {
			return result, err
		}
		batch.Items = batch.Items[result.added+result.known:]
		entry := &batch.Items[0]
		if fault := entry.FetchArticle(ctx, w.poller.articles); fault != nil {
			w.note = withoutArticle(*entry)
		}
		if err := ctx.Err(); err != nil {
			return result, err
		}
	}
}

func withoutArticle(entry poll.Item) string {
	return fmt.Sprintf("the entry %q is queued without its article: %s", entry.Details["title"], entry.Details[poll.ArticleError])
}

func (w *walk) read(ctx context.Context, at cursor, through bool) (*poll.Batch, error) {
	if at.link == "" {
		validators := w.mark.Validators
		mayHaveGrown := w.poller.worker.Spec.Output.DedupKey != "" && w.site.fetches%unconditionalEvery == 0
		if through && validators.Paged || mayHaveGrown {
			validators.ETag, validators.LastModified = "", "" // A 304 need not name the next page.
		}
		return poll.Fetch(ctx, w.poller.worker, w.poller.secrets, validators)
	}
	batch, err := poll.FetchNext(ctx, w.poller.worker, w.poller.secrets, at.link)
	if err == nil {
		return batch, nil
	}
	w.stopAt(at)
	if refusal, ok := errors.AsType[*poll.Error](err); ok && linkHasExpired(refusal.Status) {
		w.site.listing = listing{}
	}
	return nil, fmt.Errorf("page %d: %w", at.index+1, err)
}

// linkHasExpired tells a refusal of the link itself from one that may pass, such as a rate limit.
func linkHasExpired(status int) bool {
	return status/100 == 4 && status != http.StatusForbidden && status != http.StatusTooManyRequests
}

// stopAt has the next poll go on from a page, after it has read what is new at the front.
func (w *walk) stopAt(at cursor) { w.site.listing = listing{stopped: at} }

// end records that the last page has been reached, and how many pages there were.
func (w *walk) end(ctx context.Context, pages int) error {
	w.site.listing = listing{pollsToSkip: pages - 1}
	if w.mark.ReadThrough {
		return nil
	}
	key := pollKey(w.poller.worker.Name)
	return store.UpdateMark(ctx, w.poller.store, key, func(_ store.Reader, mark *pollMark) (store.Effects, error) {
		mark.ReadThrough = true
		return store.Effects{}, nil
	})
}
