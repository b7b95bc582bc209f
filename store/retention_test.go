package store

import (
	"encoding/json"
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// fillForExpiry stores a hide, a run and an artifact of ten bytes under each name, oldest first.
func fillForExpiry(tx *txn) (err error) {
	tenBytes := []byte(`"12345678"`)
	for _, name := range []string{"waiting", "dead", "parked", "command", "older", "newer"} {
		run := &api.Run{Header: api.NewHeader(api.KindRun, name), Owner: api.Ref{Kind: api.KindCuring, Name: "job"}}
		switch name {
		case "parked":
			run.Hides = []string{name}
		case "command":
			run.Owner = api.Ref{}
		}
		if err := tx.addHide(&api.Hide{Header: api.NewHeader(api.KindHide, name)}, NewBlob(tenBytes)); err != nil {
			return err
		}
		if err := tx.addArtifact(&api.Artifact{Header: api.NewHeader(api.KindArtifact, name)}, NewBlob(tenBytes)); err != nil {
			return err
		}
		if err := tx.startRun(&NewRun{Run: *run, Definition: NewBlob([]byte(`{}`))}); err != nil {
			return err
		}
		run.Phase = api.Succeeded
		switch name {
		case "waiting":
			run.Phase = api.Waiting
			err = tx.enqueue(&api.Item{Queue: "q", Hide: name, Run: name})
		case "dead":
			run.Phase = api.Failed
			err = tx.enqueue(&api.Item{Queue: "q-dlq", Hide: name, Run: name})
		case "parked": // Its item came with a payload and no hide.
			run.Phase = api.Parked
			err = tx.enqueue(&api.Item{Queue: "q", Run: name})
		case "command":
			run.Phase = api.Running
		}
		if err != nil {
			return err
		}
		if _, err := tx.saveRun(*run, Progress{Steps: []json.RawMessage{tenBytes}}); err != nil {
			return err
		}
	}
	return nil
}

func sortedNames[T api.Named](records []T) (names []string) {
	for _, r := range records {
		names = append(names, r.Ref().Name)
	}
	slices.Sort(names)
	return names
}

func TestExpireKeepsWhatIsNeeded(t *testing.T) {
	for name, locate := range engines {
		t.Run(name, func(t *testing.T) { expireKeepsWhatIsNeeded(t, locate) })
	}
}

func expireKeepsWhatIsNeeded(t *testing.T, locate func(testing.TB) Location) {
	t.Parallel()
	all, needed := []string{"command", "dead", "newer", "older", "parked", "waiting"}, []string{"dead", "parked", "waiting"}
	hour, small := Limit{Age: time.Hour}, Limit{Bytes: 15}
	for name, c := range map[string]struct {
		keep                   Retention
		later                  time.Duration
		runs, hides, artifacts []string
	}{
		"nothing is old yet": {Retention{Runs: hour, Hides: hour, Artifacts: hour}, 0, all, all, all},
		"by age":             {Retention{Runs: hour, Hides: hour}, 48 * time.Hour, needed, needed, all},
		"by size": {Retention{Runs: small, Hides: small, Artifacts: small}, 0,
			[]string{"command", "dead", "newer", "parked", "waiting"}, []string{"dead", "newer", "parked", "waiting"}, []string{"newer"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s, err := locate(t).Open(t.Context())
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = s.Close() })
			err = s.update(t.Context(), fillForExpiry)
			_, expireErr := s.Expire(t.Context(), c.keep, time.Now().Add(c.later))
			r := s.Read(t.Context())
			runs, runsErr := r.Runs(RunFilter{})
			hides, hidesErr := r.Hides(HideFilter{})
			artifacts, artifactsErr := r.Artifacts(ArtifactFilter{})
			_, definitionErr := r.Definition("parked")
			_, contentErr := r.Content(NewBlob([]byte(`"12345678"`)).Digest())
			tally, tallyErr := r.Tally(TallyFilter{})
			if err := errors.Join(err, expireErr, runsErr, hidesErr, artifactsErr, definitionErr, contentErr, tallyErr); err != nil {
				t.Fatal(err)
			}
			got := []any{sortedNames(runs), sortedNames(hides), sortedNames(artifacts), int(tally.Started)}
			if diff := cmp.Diff([]any{c.runs, c.hides, c.artifacts, len(all)}, got); diff != "" {
				t.Errorf("runs, hides, artifacts and the tally (-want +got):\n%s", diff)
			}
		})
	}
}
