package rollout

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

const (
	keptDifferences = 20
	// notComparablePerRun bounds the model time that a shadow spends on pairs that tell nothing.
	notComparablePerRun = 2
)

// Pair is what a shadow has made of one run of the serving revision.
type Pair struct {
	// Difference has a Why unless the answers agree.
	api.Difference
	// NotComparable says that Why is the reason for which nothing was learnt.
	NotComparable                  bool
	ServingEffort, CandidateEffort api.Effort
}

// Shadow returns the shadow that is under way, or nil.
func (s *State) Shadow() *api.ShadowStage {
	if s.stage() != api.StageShadow {
		return nil
	}
	if shadow := s.Stages.Shadow; !shadowPassed(shadow) && !shadowFailed(shadow) && !shadowGaveUp(shadow) {
		return shadow
	}
	return nil
}

// shadowFailed is true as soon as the pairs that are left cannot make up for those that differ.
func shadowFailed(s *api.ShadowStage) bool {
	return exceeds(s.Agreed.Of-s.Agreed.Count, 1-*s.Spec.MinAgreement, s.Spec.Runs)
}

func shadowPassed(s *api.ShadowStage) bool { return s.Agreed.Of >= s.Spec.Runs && !shadowFailed(s) }

func shadowGaveUp(s *api.ShadowStage) bool {
	return s.NotComparable >= notComparablePerRun*s.Spec.Runs
}

func shadowProgress(s *api.ShadowStage) (status metav1.ConditionStatus, reason, what string) {
	switch {
	case shadowFailed(s):
		return metav1.ConditionFalse, api.ReasonShadowFailed, fmt.Sprintf(
			"fails its shadow: %d of %d answers differ, and %s of %d must agree",
			s.Agreed.Of-s.Agreed.Count, s.Agreed.Of, percent(*s.Spec.MinAgreement), s.Spec.Runs)
	case shadowGaveUp(s):
		return metav1.ConditionFalse, api.ReasonNotComparable, fmt.Sprintf(
			"cannot be judged by a shadow: %d pairs are not comparable (%s); promote it, or take shadow out of its rollout",
			s.NotComparable, s.WhyNotComparable)
	case s.Delay != "":
		return metav1.ConditionUnknown, api.ReasonRolloutDelayed, "is in shadow, which is delayed: " + s.Delay
	case s.CaughtUp && s.Agreed.Of == 0 && s.NotComparable > 0:
		what = "is in shadow, and waits for inputs, as no pair so far is comparable (" + s.WhyNotComparable + ")"
	case s.CaughtUp && s.Agreed.Of == 0:
		what = "is in shadow, and waits for inputs, as no run of the serving revision is stored that it can try"
	case s.CaughtUp:
		what = "is in shadow, has tried every stored input, and waits for more"
	default:
		what = "is in shadow, on the stored inputs"
	}
	return metav1.ConditionUnknown, api.ReasonShadowing, what
}

// AddPair returns the change that counts a pair, once, if its shadow is still under way.
func AddPair(agent string, trial int, pair Pair) store.RolloutFunc {
	return changeShadow(agent, trial, func(s *State, shadow *api.ShadowStage) {
		if slices.Contains(s.Shadowed, pair.Run) {
			return
		}
		s.Shadowed, shadow.Delay = append(s.Shadowed, pair.Run), ""
		if pair.NotComparable {
			shadow.NotComparable++
			if shadow.WhyNotComparable == "" {
				shadow.WhyNotComparable = pair.Run + ": " + pair.Why
			}
			return
		}
		shadow.Agreed = withOne(shadow.Agreed, pair.Why == "")
		shadow.Serving.Add(pair.ServingEffort)
		shadow.Candidate.Add(pair.CandidateEffort)
		if pair.Why != "" && len(shadow.Differences) < keptDifferences {
			shadow.Differences = append(shadow.Differences, pair.Difference)
		}
	})
}

// NoteCaughtUp returns the change that says that a shadow has tried every stored input.
func NoteCaughtUp(agent string, trial int) store.RolloutFunc {
	return changeShadow(agent, trial, func(_ *State, shadow *api.ShadowStage) { shadow.CaughtUp, shadow.Delay = true, "" })
}

// NoteDelay returns the change that says what holds a shadow up.
func NoteDelay(agent string, trial int, delay string) store.RolloutFunc {
	return changeShadow(agent, trial, func(_ *State, shadow *api.ShadowStage) { shadow.Delay = delay })
}

func changeShadow(agent string, trial int, change func(*State, *api.ShadowStage)) store.RolloutFunc {
	return changeState(agent, func(s *State) {
		if shadow := s.Shadow(); shadow != nil && shadow.Trial == trial {
			change(s, shadow)
		}
	})
}

func changeState(agent string, change func(*State)) store.RolloutFunc {
	return func(r store.Reader) (*store.RolloutChange, error) {
		_, changed, err := Update(r, agent, nil, func(s *State) error {
			change(s)
			return nil
		})
		return changed, err
	}
}
