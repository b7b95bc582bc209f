package rollout

import (
	"context"
	"slices"

	"leather/api"
	"leather/store"
)

// lastVerdict is the one that is kept for the Eval of a Curing, which has no history of revisions.
type lastVerdict struct {
	// Trial is the version that it is about.
	Trial string `json:"trial"`
	api.KeptVerdict
}

func verdictMark(eval string) string { return "verdict/" + eval }

// Verdict returns the one that is stored for the trial, or nil.
func (t Trial) Verdict(r store.Reader) (*api.KeptVerdict, error) {
	if t.Eval.Spec.Curing == "" {
		state, err := Read(r, t.Eval.Spec.Agent)
		if err != nil {
			return nil, err
		}
		return state.Verdict(t.Revision(), t.Eval), nil
	}
	var last lastVerdict
	_, err := r.Mark(verdictMark(t.Eval.Name), &last)
	if err != nil || last.Trial != t.version() {
		return nil, err
	}
	return &last.KeptVerdict, nil
}

// keep stores the verdict of a trial.
func (t Trial) keep(ctx context.Context, st *store.Store, verdict api.Verdict) error {
	if t.Eval.Spec.Curing == "" {
		return st.UpdateRollout(ctx, func(r store.Reader) (*store.RolloutChange, error) { return recordVerdict(r, t, verdict) })
	}
	return store.UpdateMark(ctx, st, verdictMark(t.Eval.Name), func(_ store.Reader, last *lastVerdict) (store.Effects, error) {
		*last = lastVerdict{t.version(), kept(t.Eval, verdict)}
		return store.Effects{}, nil
	})
}

// kept returns a verdict as it is stored. Of many cases, it has only some that have failed.
func kept(of *api.Eval, verdict api.Verdict) api.KeptVerdict {
	v := api.KeptVerdict{Eval: of.Name, Digest: Digest(of), Pass: of.Spec.Accepts(verdict.Passed, verdict.Total), Verdict: verdict}
	if len(v.Cases) > keptCases {
		failed := slices.DeleteFunc(slices.Clone(v.Cases), func(one api.CaseResult) bool { return one.Passed })
		v.Cases = failed[:min(len(failed), keptCases)]
	}
	return v
}
