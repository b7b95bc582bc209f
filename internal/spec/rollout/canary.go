package rollout

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

// baselineRuns is how many runs of the serving revision it takes to end a canary early for its tokens.
const baselineRuns = 5

// Ratings are those of both sides of a canary.
type Ratings struct {
	Trial              int
	Serving, Candidate api.RevisionRatings
}

// CanaryItem is how the first attempt at an item has ended, on either side.
type CanaryItem struct {
	OnCandidate bool
	Effort      api.Effort
	// Failure is empty if it succeeded.
	Failure string
}

// Canary returns the canary that takes items, or nil.
func (s *State) Canary() *api.CanaryStage {
	if s.stage() != api.StageCanary && s.stage() != api.StagePassed {
		return nil
	}
	if canary := s.Stages.Canary; canary != nil && canary.Failure == "" {
		return canary
	}
	return nil
}

// Chooses reports whether the items of a key go to the candidate. Every node finds the same, and each candidate gets other keys.
func (s *State) Chooses(key string) bool {
	sum := sha256.Sum256([]byte(s.Declared + " " + key))
	return binary.BigEndian.Uint64(sum[:])%100 < uint64(*s.Canary().Spec.Percent)
}

// CountItem returns the change that counts an item, if its canary is still under way. One failure too many ends that at once.
func CountItem(agent string, trial int, item CanaryItem) store.RolloutFunc {
	return changeState(agent, func(s *State) {
		canary := s.Canary()
		if canary == nil || canary.Trial != trial {
			return
		}
		side := &canary.Serving
		if item.OnCandidate {
			side = &canary.Candidate
		}
		side.Add(item.Effort)
		side.Failed = withOne(side.Failed, item.Failure != "")
		if item.Failure != "" {
			side.LastFailure = item.Failure
		}
		canary.Failure = canaryFailure(canary)
	})
}

func takeRatings(c *api.CanaryStage, ratings *Ratings) {
	if ratings == nil || ratings.Trial != c.Trial || c.Failure != "" {
		return
	}
	c.Serving.RatedBad = rate(ratings.Serving.Bad, ratings.Serving.Bad+ratings.Serving.Good)
	c.Candidate.RatedBad = rate(ratings.Candidate.Bad, ratings.Candidate.Bad+ratings.Candidate.Good)
	c.Failure = canaryFailure(c)
}

// canaryFailure says which limit the candidate has passed, if any. The limits are on all the runs that are asked for,
// so a canary ends as soon as the runs that are left cannot make up for it, and no sooner.
func canaryFailure(c *api.CanaryStage) string {
	spec, candidate := c.Spec, c.Candidate
	runs := max(spec.Runs, candidate.Runs)
	hasBaseline := c.Serving.Runs >= baselineRuns || c.Serving.Runs > 0 && candidate.Runs >= spec.Runs
	tokenLimit := spec.MaxTokenRatio * c.Serving.TokensPerRun() * float64(runs)
	switch {
	case exceeds(candidate.Failed.Count, *spec.MaxFailureRate, runs):
		return fmt.Sprintf("%d of %d items failed, and at most %s of %d may (%s)",
			candidate.Failed.Count, candidate.Runs, percent(*spec.MaxFailureRate), runs, candidate.LastFailure)
	case candidate.RatedBad.Count > *spec.MaxBadRatings:
		return fmt.Sprintf("%d of its runs were rated bad, and maxBadRatings is %d", candidate.RatedBad.Count, *spec.MaxBadRatings)
	case hasBaseline && tokenLimit > 0 && float64(candidate.Tokens) > tokenLimit:
		return fmt.Sprintf("it spends %.0f tokens a run against %.0f, and maxTokenRatio is %g",
			candidate.TokensPerRun(), c.Serving.TokensPerRun(), spec.MaxTokenRatio)
	}
	return ""
}

func lacksBaseline(c *api.CanaryStage) bool { return c.Spec.MaxTokenRatio > 0 && c.Serving.Runs == 0 }

func canaryPassed(c *api.CanaryStage) bool {
	return c.Failure == "" && c.Candidate.Runs >= c.Spec.Runs && !lacksBaseline(c)
}

func canaryProgress(c *api.CanaryStage) (status metav1.ConditionStatus, reason, what string) {
	switch {
	case c.Failure != "":
		return metav1.ConditionFalse, api.ReasonCanaryFailed, "fails as a canary: " + c.Failure
	case c.Candidate.Runs >= c.Spec.Runs && lacksBaseline(c):
		what = "is a canary, and waits for an item on the serving revision to compare its tokens with"
	default:
		what = fmt.Sprintf("is a canary on %d%% of new items, and waits until it has had %d", *c.Spec.Percent, c.Spec.Runs)
	}
	return metav1.ConditionUnknown, api.ReasonCanary, what
}
