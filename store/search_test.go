package store

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// indexed is a store that holds the records of [fillForExpiry].
type indexed struct {
	*testing.T
	store *Store
}

func openIndexed(t *testing.T, at Location) indexed {
	s, err := at.Open(t.Context())
	x := indexed{t, s}
	x.check(err)
	t.Cleanup(func() { x.check(s.Close()) })
	x.check(s.update(t.Context(), fillForExpiry))
	return x
}

func (x indexed) check(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

// backlog returns what is to be indexed. The terms of each record are its name, "é" and the given ones.
func (x indexed) backlog(terms ...string) []*Unindexed {
	x.Helper()
	x.check(x.store.NoteUnindexed(x.Context()))
	r := x.store.Read(x.Context())
	backlog, err := r.Unindexed(100)
	x.check(err)
	for _, u := range backlog {
		record, err := r.Record(u.Key)
		x.check(err)
		u.Terms = append([]string{record.Head().Name, "é"}, terms...)
	}
	return backlog
}

// finds fails if the index names a record that is gone.
func (x indexed) finds(f SearchFilter, want ...string) {
	x.Helper()
	if f.Limit == 0 {
		f.Limit = 100
	}
	keys, err := x.store.Search(x.Context(), f)
	x.check(err)
	var got []string
	for _, key := range keys {
		record, err := x.store.Read(x.Context()).Record(key)
		x.check(err)
		got = append(got, record.Ref().String())
	}
	if diff := cmp.Diff(want, got); diff != "" {
		x.Errorf("%+v (-want +got):\n%s", f, diff)
	}
}

func having(terms ...string) (f SearchFilter) {
	for _, term := range terms {
		f.Terms = append(f.Terms, Term{Text: term})
	}
	return f
}

func TestSearchPicksByAllTermsNewestFirst(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		backlog := x.backlog("and", "¦a¦b")
		x.check(x.store.Index(t.Context(), backlog))
		x.finds(having("older", "é", "and", "¦a¦b"), "run/older", "artifact/older", "hide/older")
		x.finds(having("older", "newer"))
		x.finds(having("old"))
		x.finds(SearchFilter{Terms: []Term{{Text: "old", Prefix: true}}}, "run/older", "artifact/older", "hide/older")
		x.finds(SearchFilter{Terms: []Term{{Text: "é"}}, Limit: 2}, "run/newer", "artifact/newer")
		x.finds(SearchFilter{Terms: []Term{{Text: "é"}}, From: backlog[3].Key, Before: backlog[1].Key}, "hide/newer", "run/older")
		if left := x.backlog(); len(left) > 0 {
			t.Errorf("%d records are still in the backlog", len(left))
		}
	})
}

func TestAPrefixFindsEachOfItsWordsHoweverManyThereAre(t *testing.T) {
	for _, n := range []int{1, mostCompletions - 1, mostCompletions, mostCompletions + 1} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			onEachEngine(t, func(t *testing.T, at Location) {
				x := openIndexed(t, at)
				backlog := x.backlog("пре")
				for i := range n {
					backlog[0].Terms = append(backlog[0].Terms, fmt.Sprint("пред", i))
				}
				backlog[1].Terms = append(backlog[1].Terms, "предя")
				backlog[2].Terms = append(backlog[2].Terms, "през")
				x.check(x.store.Index(t.Context(), backlog))
				x.finds(SearchFilter{Terms: []Term{{Text: "пред", Prefix: true}, {Text: "é"}}}, "run/newer", "artifact/newer")
				x.finds(SearchFilter{Terms: []Term{{Text: "пред", Prefix: true}, {Text: "none", Prefix: true}}})
			})
		})
	}
}

func TestSearchForgetsWhatExpires(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		backlog := x.backlog()
		// Half are indexed before they expire, and half were on their way.
		x.check(x.store.Index(t.Context(), backlog[:3]))
		hour := Limit{Age: time.Hour}
		_, err := x.store.Expire(t.Context(), Retention{Runs: hour, Hides: hour, Artifacts: hour}, time.Now().Add(48*time.Hour))
		x.check(err)
		x.check(x.store.Index(t.Context(), backlog[3:]))
		x.finds(having("é"), "run/parked", "hide/parked", "run/dead", "hide/dead", "run/waiting", "hide/waiting")
	})
}

func TestSearchFollowsAChangeMadeWhileItIndexes(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		x.check(x.store.Index(t.Context(), x.backlog("first")))
		run := &api.Run{Header: api.NewHeader(api.KindRun, "command"), Phase: api.Running}
		x.check(x.store.Record(t.Context(), run, Progress{}, new(bool)))
		outdated := x.backlog("second")
		x.check(x.store.Record(t.Context(), run, Progress{}, new(bool)))
		x.check(x.store.KeepDocument(t.Context(), "older", NewBlob([]byte(`{}`))))
		x.check(x.store.Index(t.Context(), x.backlog("third")))
		x.check(x.store.Index(t.Context(), outdated))
		x.finds(having("third"), "hide/older", "run/command")
		x.finds(having("second"))
		x.finds(having("command", "first"), "artifact/command", "hide/command")
	})
}

func TestSearchTakesTheMostTermsOfOneRecord(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		newest := x.backlog()[:1]
		for i := range MaxTermBytes / len("w12345") {
			newest[0].Terms = append(newest[0].Terms, fmt.Sprintf("w%05x", i))
		}
		x.check(x.store.Index(t.Context(), newest))
		x.finds(having("w00000", "w1ffff"), "run/newer")
	})
}

func TestASnapshotLeavesTheSearchIndexToBeRebuilt(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		backlog := x.backlog("zanzibar")
		x.check(x.store.Index(t.Context(), backlog))
		dir := t.TempDir()
		x.check(x.store.Backup(t.Context(), filepath.Join(dir, FileName)))
		data, err := os.ReadFile(filepath.Join(dir, FileName))
		x.check(err)
		if bytes.Contains(data, []byte("anzibar")) {
			t.Error("the copy holds a term of the index")
		}
		restored, err := Open(t.Context(), dir)
		x.check(err)
		defer restored.Close()
		again := indexed{t, restored}.backlog()
		if !slices.EqualFunc(backlog, again, func(a, b *Unindexed) bool { return a.Key == b.Key }) {
			t.Errorf("the copy has %d records to index, not the same %d", len(again), len(backlog))
		}
	})
}

func TestFacetsListEveryValueOnce(t *testing.T) {
	onEachEngine(t, func(t *testing.T, at Location) {
		x := openIndexed(t, at)
		for i, agent := range []string{"sorter", "clerk", "sorter"} {
			run := &api.Run{Header: api.NewHeader(api.KindRun, fmt.Sprint(i)), Agent: agent}
			x.check(x.store.Start(t.Context(), &NewRun{Run: *run, Definition: NewBlob(nil)}))
		}
		got, err := x.store.Read(t.Context()).Facets(api.KindRun)
		x.check(err)
		if diff := cmp.Diff(map[string][]string{"agent": {"clerk", "sorter"}, "owner": {"Curing/job"}}, got); diff != "" {
			t.Error(diff)
		}
	})
}
