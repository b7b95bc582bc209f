package work

import (
	"errors"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"leather/api"
	"leather/store"
)

// A watch goes by dates, and would miss a record that kept the date of a write that failed.
func TestARecordIsDatedByTheWriteThatStoresIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		st, err := store.Open(t.Context(), t.TempDir())
		if err != nil {
			t.Fatal(err)
		}
		defer st.Close()
		e := New(Options{Store: st, Log: slog.New(slog.DiscardHandler)})
		defer e.Close()
		a := &attempt{Engine: e, job: &Job{}, run: &api.Run{}, asks: &api.Approval{}}
		out := answer{artifact: &api.Artifact{}, content: store.NewBlob(nil)}
		began, failure := time.Now(), errors.New("the disk is full")
		if err := e.persist(t.Context(), "the outcome", func(tx *store.Tx) error {
			err := errors.Join(tx.StartRun(a.run, store.NewBlob([]byte("{}"))), a.deliver(tx, out), a.park(tx))
			if err != nil {
				t.Error(err)
			}
			err, failure = failure, nil
			return err
		}); err != nil {
			t.Fatal(err)
		}
		r := st.Read(t.Context())
		artifact, errArtifact := r.Artifact(out.artifact.Name)
		approval, errApproval := r.Approval(a.asks.Name)
		if err := errors.Join(errArtifact, errApproval); err != nil {
			t.Fatal(err)
		}
		if want := began.Add(storeRetry); !artifact.CreationTimestamp.Equal(want) || !approval.CreationTimestamp.Equal(want) {
			t.Errorf("dated %s and %s, want %s", artifact.CreationTimestamp, approval.CreationTimestamp, want)
		}
	})
}
