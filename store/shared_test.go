package store

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"leather/api"
)

// awkward is text that PostgreSQL cannot hold as it is, and text that looks like its escapes.
var awkward = []string{"a\x00b", "\xff\xfe", "caf\xe9", "\uFDD0", "\uFDD000", "\uFDD0\x00", "\uFFFD", `\x00 ? $1 '`}

func (o opened) await(what string, changed <-chan struct{}) {
	o.t.Helper()
	select {
	case <-changed:
	case <-time.After(time.Minute):
		o.t.Fatalf("gave up waiting for %s", what)
	}
}

func TestAnyTextComesBackAsItWent(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, long := openAt(t, at), ""
		for range 400 {
			long += rand.Text() // does not compress
		}
		for i, text := range append(awkward, long) {
			queue := fmt.Sprint("q", i)
			var first, second bool
			s.write(func(tx *txn) (err error) {
				first, err = tx.markSeen("scope", text, text, time.Time{})
				second, _ = tx.markSeen("scope", text, "again", time.Time{})
				if err != nil {
					return err
				}
				return tx.enqueue(&api.Item{Queue: queue, Correlation: text, Error: text, Payload: []byte(text)})
			})
			note, _, err := s.Read(t.Context()).Seen("scope", text)
			items, itemsErr := s.Read(t.Context()).GroupItems(Want{Selector: Selector{Queue: queue}, CollectBy: "correlation_id"}, text)
			s.must(errors.Join(err, itemsErr))
			s.equal([]any{true, false, text, text, text}, []any{first, second, note, items[0].Error, string(items[0].Payload)})
		}
	})
}

func TestQueuesAreInByteOrder(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, under := openAt(t, at), []string{"p/B", "p/_", "p/a", "p/a-DLQ", "p/a-dlq", "p/é"}
		for _, queue := range append([]string{"P/a", "p", "p0", "pa"}, under...) {
			s.write(func(tx *txn) error { return tx.enqueue(&api.Item{Queue: queue}) })
		}
		names, err := s.Read(t.Context()).QueueNames("p")
		dead, deadErr := s.Read(t.Context()).CountDead(Selector{Prefix: "p"})
		s.must(errors.Join(err, deadErr))
		s.equal([]any{under, 1}, []any{names, dead})
	})
}

func TestUpdatesOfSeveralProcessesRunOneAfterAnother(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		var writing sync.WaitGroup
		for _, s := range []opened{openAt(t, at), openAt(t, at), openAt(t, at)} {
			for i := range 40 {
				writing.Go(func() {
					refusal := errors.New("no")
					if i%2 == 0 {
						refusal = nil
					}
					if err := s.update(t.Context(), func(tx *txn) error {
						var n int
						_, err := tx.Mark("n", &n)
						if err != nil {
							return err
						}
						if err := tx.setMark("n", n+1); err != nil {
							return err
						}
						return refusal
					}); !errors.Is(err, refusal) {
						t.Errorf("error = %v, want %v", err, refusal)
					}
				})
			}
		}
		writing.Wait()
		s, n := openAt(t, at), 0
		_, err := s.Read(t.Context()).Mark("n", &n)
		s.must(err)
		s.equal(60, n)
	})
}

func TestAStatementThatFailsTakesOnlyItsOwnUpdateAlong(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, stored := openAt(t, at), make([]bool, 20)
		var writing sync.WaitGroup
		for i := range stored {
			writing.Go(func() {
				stored[i] = nil == s.update(t.Context(), func(tx *txn) error {
					if err := putQueue(fmt.Sprint(i))(tx); err != nil {
						return err
					}
					return tx.addHide(&api.Hide{Header: api.NewHeader(api.KindHide, fmt.Sprint(i/2))}, NewBlob(nil))
				})
			})
		}
		writing.Wait()
		for i := 0; i < len(stored); i += 2 {
			s.equal(stored[i], !stored[i+1])
		}
		s.equal(len(stored)/2, len(s.names()))
	})
}

func TestAnotherProcessIsWokenHoweverManyTopicsAreTouched(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s, other := openAt(t, at), openAt(t, at)
		for _, queues := range []int{1, 100} {
			name := func(i int) string { return fmt.Sprint(strings.Repeat("é ", 50), i) }
			changed, stop := other.Watch(Selector{Queue: name(queues - 1)}.Topic())
			s.write(func(tx *txn) (err error) {
				for i := range queues {
					if err := tx.enqueue(&api.Item{Queue: name(i)}); err != nil {
						return err
					}
				}
				return nil
			})
			s.await("the watcher", changed)
			stop()
		}
	})
}

func TestALocationShowsNoPassword(t *testing.T) {
	for address, want := range map[string]string{
		"postgres://u:s3cret@h:5/d?sslmode=require":        "postgres://u@h:5/d",
		"postgresql://h/d?password=s3cret&search_path=a":   "postgresql://h/d?search_path=a",
		"postgres://u:s3%40cret@/d?host=/run&sslpassword=": "postgres://u@/d?host=/run",
		"postgres://u:12/s3cret@h/d":                       "",
		"postgres://u:s3@cret@h/d":                         "",
		"postgres://u:1#s3cret@h/d":                        "",
		"postgres://u:1?s3cret@h/d":                        "",
		"postgres://u:s3%cret@h/d":                         "",
		"host=h password=s3cret":                           "",
	} {
		at := Location{URL: address}
		err := at.Check()
		if (err != nil) != (want == "") || want != "" && at.String() != want || strings.Contains(fmt.Sprint(at, err), "cret") {
			t.Errorf("%s shows as %s with error %v, want %q", address, at, err, want)
		}
	}
}

func TestSummariesAndLineage(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		s := openAt(t, at)
		s.write(fillForExpiry)
		s.write(func(tx *txn) error { return tx.enqueue(&api.Item{Queue: "p/a"}) })
		r := s.Read(t.Context())
		backlogs, backlogsErr := r.Backlogs(map[string]bool{"p": true})
		figures, figuresErr := r.Figures(FiguresFilter{FinishedSince: time.Unix(1, 0)})
		runs, runsErr := r.RunsOn("parked", 10)
		hides, hidesErr := r.Hides(HideFilter{Page: Page{Before: "parked"}})
		dead, deadErr := r.DeadLetters(0)
		s.must(errors.Join(backlogsErr, figuresErr, runsErr, hidesErr, deadErr))
		waiting := map[string]int{}
		for _, b := range backlogs {
			waiting[b.Queue] = b.Waiting
		}
		s.equal([]any{map[string]int{"p/a": 1, "q": 2, "q-dlq": 1}, 3, []string{"parked"}, []string{"dead", "waiting"}, 1},
			[]any{waiting, len(figures), sortedNames(runs), sortedNames(hides), len(dead)})
	})
}
