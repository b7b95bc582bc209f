package rollout

import (
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/agent/eval"
)

// passStages moves the declared revision on through the stages of the plan, and reports whether it may serve.
// A stage whose spec has been edited starts again, and so does the one after it.
func (s *State) passStages(c *Candidate, now time.Time) (serves bool) {
	if s.Stages == nil || s.Stages.Serving != s.Serving || digest(shadowSpec(s.Stages)) != digest(s.Plan.Shadow) {
		s.startStages()
	}
	stages := s.Stages
	if stages.Shadow != nil && !shadowPassed(stages.Shadow) {
		stages.Stage = api.StageShadow
		return false
	}
	s.ensureCanary(now)
	if canary := stages.Canary; canary != nil {
		takeRatings(canary, c.Ratings)
		if !canaryPassed(canary) {
			stages.Stage = api.StageCanary
			return false
		}
	}
	if s.Plan.Promote == api.PromoteManual {
		stages.Stage = api.StagePassed
		return false
	}
	return true
}

func shadowSpec(stages *api.Stages) *api.ShadowSpec {
	if stages.Shadow == nil {
		return nil
	}
	return &stages.Shadow.Spec
}

func (s *State) startStages() {
	s.Stages, s.Shadowed = &api.Stages{Serving: s.Serving, Candidate: s.Declared}, nil
	if spec := s.Plan.Shadow; spec != nil {
		s.LastTrial++
		s.Stages.Shadow = &api.ShadowStage{Trial: s.LastTrial, Spec: *spec}
	}
}

func (s *State) ensureCanary(now time.Time) {
	switch spec, canary := s.Plan.Canary, s.Stages.Canary; {
	case spec == nil:
		s.Stages.Canary = nil
	case canary == nil || digest(canary.Spec) != digest(spec):
		s.LastTrial++
		s.Stages.Canary = &api.CanaryStage{Trial: s.LastTrial, Spec: *spec, Began: now.UTC()}
	}
}

// leaveStages keeps what the stages have found, and gives the candidate no more work.
func (s *State) leaveStages() {
	if s.Stages != nil {
		s.Stages.Stage = ""
	}
}

func (s *State) stage() string {
	if s.Stages == nil {
		return ""
	}
	return s.Stages.Stage
}

// stageProgress says how the candidate stands in its stage. The message holds no count that moves, as each new one is an event.
func (s *State) stageProgress() (status metav1.ConditionStatus, reason, what string) {
	switch s.stage() {
	case api.StageShadow:
		return shadowProgress(s.Stages.Shadow)
	case api.StageCanary:
		return canaryProgress(s.Stages.Canary)
	}
	if canary := s.Stages.Canary; canary != nil && canary.Failure != "" {
		return canaryProgress(canary)
	}
	return metav1.ConditionUnknown, api.ReasonAwaitingPromotion, "waits for leather rollout promote agent/" + s.Agent
}

func rate(count, of int) api.Share {
	return api.Share{Count: count, Of: of, Interval: eval.Wilson(count, of)}
}

// withOne returns a rate that has one more in its total, and in its count if that one counts.
func withOne(r api.Share, counts bool) api.Share {
	if counts {
		r.Count++
	}
	return rate(r.Count, r.Of+1)
}

// exceeds reports whether count is more than a share of total. The margin keeps 2 of 20 from exceeding 1 - 0.9.
func exceeds(count int, share float64, total int) bool {
	return float64(count) > share*float64(total)+1e-9
}

func percent(share float64) string { return fmt.Sprintf("%.4g%%", 100*share) }
