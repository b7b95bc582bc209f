package store

import (
	"errors"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// storeToRate has two runs of steps, and two of an agent alone. Each has a hide of its own name.
func storeToRate(t *testing.T, at Location) *Store {
	s, err := at.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = s.Close() })
	add := func(name string, run api.Run) {
		run.Header, run.Hides, run.Owner = api.NewHeader(api.KindRun, name), []string{name}, api.Ref{Kind: api.KindCuring, Name: "c"}
		if err := s.update(t.Context(), func(tx *txn) error {
			if err := tx.addHide(&api.Hide{Header: api.NewHeader(api.KindHide, name)}, NewBlob([]byte(name))); err != nil {
				return err
			}
			if err := tx.startRun(&NewRun{Run: run, Definition: NewBlob([]byte(`{}`))}); err != nil {
				return err
			}
			_, err := tx.saveRun(run, Progress{})
			return err
		}); err != nil {
			t.Fatal(err)
		}
	}
	add("open", api.Run{Agent: "a", Revision: "1", Phase: api.Waiting})
	add("alone", api.Run{Agent: "a", Revision: "1", Phase: api.Succeeded})
	for _, top := range []string{"p", "q"} {
		add(top, api.Run{Revision: "s", Phase: api.Succeeded})
		add(top+".failed", api.Run{Agent: "a", Revision: "3", Parent: top, Root: top, Step: "x[0]", Phase: api.Failed})
		add(top+".0", api.Run{Agent: "a", Revision: "2", Parent: top, Root: top, Step: "x[0]", Phase: api.Succeeded})
		add(top+".1", api.Run{Agent: "a", Revision: "2", Parent: top, Root: top, Step: "x[1]", Phase: api.Succeeded})
		add(top+".1.sub", api.Run{Agent: "b", Revision: "1", Parent: top + ".1", Root: top + ".1", Phase: api.Succeeded})
	}
	return s
}

func rate(t *testing.T, s *Store, run, rater, verdict string) {
	t.Helper()
	if err := s.Rate(t.Context(), &api.Rating{Run: run, Rater: rater, Verdict: verdict}); err != nil {
		t.Fatal(err)
	}
}

func TestRatingsCountOnceForARevision(t *testing.T) {
	for name, locate := range engines {
		t.Run(name, func(t *testing.T) {
			s := storeToRate(t, locate(t))
			if err := s.Rate(t.Context(), &api.Rating{Run: "open"}); !errors.Is(err, ErrNotEnded) {
				t.Errorf("rating a run that waits: %v", err)
			}
			rate(t, s, "alone", "x", api.RatedBad)
			rate(t, s, "alone", "x", api.RatedGood)
			rate(t, s, "p", "x", api.RatedBad)
			rate(t, s, "p", "y", api.RatedGood)
			rate(t, s, "q", "x", api.RatedBad)
			rate(t, s, "q.0", "x", api.RatedGood)
			got, err := s.Read(t.Context()).RatingCounts("", time.Time{})
			want := []*RatingCount{
				{Agent: "a", RevisionRatings: api.RevisionRatings{Revision: "2", Good: 1, Bad: 1}},
				{Owner: api.Ref{Kind: api.KindCuring, Name: "c"}, RevisionRatings: api.RevisionRatings{Revision: "s", Bad: 2}},
				{Agent: "a", RevisionRatings: api.RevisionRatings{Revision: "1", Good: 1}},
			}
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("%v (-want +got):\n%s", err, diff)
			}
			if later, err := s.Read(t.Context()).RatingCounts("a", time.Now().Add(time.Hour)); err != nil || len(later) > 0 {
				t.Errorf("runs that have yet to begin: %v, %v", later, err)
			}
		})
	}
}

func TestARatedRunKeepsItsFamilyUntilTheRatingIsWithdrawn(t *testing.T) {
	for name, locate := range engines {
		t.Run(name, func(t *testing.T) {
			s := storeToRate(t, locate(t))
			keeps := func(want ...string) {
				t.Helper()
				hour := Limit{Age: time.Hour}
				_, err := s.Expire(t.Context(), Retention{Runs: hour, Hides: hour}, time.Now().Add(48*time.Hour))
				runs, runsErr := s.Read(t.Context()).Runs(RunFilter{Phase: api.Succeeded})
				hides, hidesErr := s.Read(t.Context()).Hides(HideFilter{})
				if err := errors.Join(err, runsErr, hidesErr); err != nil {
					t.Fatal(err)
				}
				if diff := cmp.Diff(want, sortedNames(hides)); diff != "" || len(runs) != max(len(want)-1, 0) {
					t.Errorf("the runs that succeeded are %v, and the hides (-want +got):\n%s", sortedNames(runs), diff)
				}
			}
			rate(t, s, "p.1.sub", "x", api.RatedBad)
			keeps("p", "p.0", "p.1", "p.1.sub", "p.failed")
			if err := s.WithdrawRating(t.Context(), "p.1.sub", "y"); !errors.Is(err, ErrNotFound) {
				t.Errorf("withdrawing another's rating: %v", err)
			}
			if err := s.WithdrawRating(t.Context(), "p.1.sub", "x"); err != nil {
				t.Fatal(err)
			}
			keeps()
		})
	}
}
