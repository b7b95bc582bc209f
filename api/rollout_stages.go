package api

import (
	"fmt"
	"time"
)

// maxStageRuns bounds the runs of a stage, as a shadow's are remembered by name.
const maxStageRuns = 1000

// PromoteManual is the [RolloutSpec.Promote] under which a candidate waits for a person.
const PromoteManual = "manual"

// RolloutSpec is how a new revision is tried on live work before it serves.
type RolloutSpec struct {
	Shadow  *ShadowSpec `json:"shadow,omitempty" doc:"Run it on the serving revision's inputs, with no effect, and compare the answers."`
	Canary  *CanarySpec `json:"canary,omitempty" doc:"Then give it a share of the real items."`
	Promote string      `json:"promote,omitempty" enum:"auto|manual" default:"auto" doc:"With manual, one that has passed waits for leather rollout promote."`
}

// ShadowSpec is what a shadow asks of a candidate.
type ShadowSpec struct {
	Runs         int      `json:"runs,omitempty" default:"20" doc:"How many pairs of answers to compare."`
	MinAgreement *float64 `json:"minAgreement,omitempty" default:"0.9" doc:"The share of them that must agree, from 0 to 1."`
	Compare      string   `json:"compare,omitempty" doc:"An expression over output, whose values must be equal. Default: the answers' text."`
	Judge        *Judge   `json:"judge,omitempty" doc:"A model that says whether two answers agree. Its rubric says what that takes."`
}

// CanarySpec is what a canary asks of a candidate.
type CanarySpec struct {
	Percent        *int     `json:"percent,omitempty" default:"20" doc:"The share of items that it gets, from 1 to 100."`
	Runs           int      `json:"runs,omitempty" default:"30" doc:"How many items it must have worked on."`
	MaxFailureRate *float64 `json:"maxFailureRate,omitempty" default:"0.1" doc:"The share of them that may fail, from 0 to 1."`
	MaxBadRatings  *int     `json:"maxBadRatings,omitempty" default:"2" doc:"How many of its runs may be rated bad."`
	MaxTokenRatio  float64  `json:"maxTokenRatio,omitempty" doc:"How many times the serving revision's tokens it may spend on a run. Default: no limit."`
}

func (s *RolloutSpec) check(c *checker) {
	if s == nil {
		return
	}
	if s.Shadow == nil && s.Canary == nil && s.Promote != PromoteManual {
		c.fail("spec.rollout", "has no effect without shadow, canary or promote: manual")
	}
	if shadow := s.Shadow; shadow != nil {
		c.stageRuns("spec.rollout.shadow.runs", shadow.Runs)
		c.share("spec.rollout.shadow.minAgreement", shadow.MinAgreement)
		if shadow.Compare != "" && shadow.Judge != nil {
			c.fail("spec.rollout.shadow.judge", "cannot be set together with compare")
		}
	}
	if canary := s.Canary; canary != nil {
		c.stageRuns("spec.rollout.canary.runs", canary.Runs)
		c.share("spec.rollout.canary.maxFailureRate", canary.MaxFailureRate)
		switch percent := canary.Percent; {
		case percent == nil:
		case *percent == 0 || *percent > 100:
			c.fail("spec.rollout.canary.percent", "must be from 1 to 100")
		case *percent == 100 && canary.MaxTokenRatio > 0:
			c.fail("spec.rollout.canary.maxTokenRatio", "needs a percent below 100, so that there are runs to compare with")
		}
	}
}

func (c *checker) stageRuns(path string, runs int) {
	if runs > maxStageRuns {
		c.fail(path, "must be from 1 to %d", maxStageRuns)
	}
}

func (c *checker) share(path string, share *float64) {
	if share != nil && *share > 1 {
		c.fail(path, "must be from 0 to 1")
	}
}

// shadow returns the shadow's spec, which is zero if there is none.
func (s *RolloutSpec) shadow() ShadowSpec {
	if s == nil || s.Shadow == nil {
		return ShadowSpec{}
	}
	return *s.Shadow
}

// The values of [Stages.Stage].
const (
	StageShadow = "Shadow"
	StageCanary = "Canary"
	// StagePassed waits for a person. A canary goes on meanwhile.
	StagePassed = "Passed"
)

// Stages is how a candidate has done on live work. It is stored as JSON, so its keys never change.
type Stages struct {
	Serving   string `json:"serving"`
	Candidate string `json:"candidate"`
	// Stage is where the candidate stands or has failed. It is empty once it serves, and while something else holds it back.
	Stage  string       `json:"stage,omitempty"`
	Shadow *ShadowStage `json:"shadow,omitempty"`
	Canary *CanaryStage `json:"canary,omitempty"`
}

// Summary returns the stage and how far it has come, as in "Shadow 7/20".
func (s *Stages) Summary() string {
	switch {
	case s == nil:
		return ""
	case s.Stage == StageShadow:
		return fmt.Sprintf("%s %d/%d", s.Stage, s.Shadow.Agreed.Of, s.Shadow.Spec.Runs)
	case s.Stage == StageCanary:
		return fmt.Sprintf("%s %d/%d", s.Stage, s.Canary.Candidate.Runs, s.Canary.Spec.Runs)
	}
	return s.Stage
}

// ShadowStage is what a shadow has found.
type ShadowStage struct {
	// Trial tells it from the agent's other stages, so that a late result is not counted for a newer one.
	Trial int        `json:"trial"`
	Spec  ShadowSpec `json:"spec"`
	// Agreed counts the pairs that were compared.
	Agreed        Share `json:"agreed"`
	NotComparable int   `json:"notComparable"`
	// WhyNotComparable is the reason of the first such pair.
	WhyNotComparable string `json:"whyNotComparable,omitempty"`
	// Serving and Candidate cover the pairs that were compared.
	Serving   Effort `json:"serving"`
	Candidate Effort `json:"candidate"`
	// Differences are the first pairs that differ.
	Differences []Difference `json:"differences,omitempty"`
	// CaughtUp says that every stored input has been tried, and Delay what else holds the shadow up.
	CaughtUp bool   `json:"caughtUp,omitempty"`
	Delay    string `json:"delay,omitempty"`
}

// Difference is two answers to one input. Long texts are cut.
type Difference struct {
	// Run is the serving revision's.
	Run       string `json:"run"`
	Input     string `json:"input"`
	Serving   string `json:"serving"`
	Candidate string `json:"candidate"`
	Why       string `json:"why"`
}

// CanaryStage is what a canary has found.
type CanaryStage struct {
	// Trial is as that of a [ShadowStage].
	Trial     int        `json:"trial"`
	Spec      CanarySpec `json:"spec"`
	Began     time.Time  `json:"began,omitzero"`
	Serving   CanarySide `json:"serving"`
	Candidate CanarySide `json:"candidate"`
	// Failure is why it has ended, if it has.
	Failure string `json:"failure,omitempty"`
}

// CanarySide is how one revision has done on its items.
type CanarySide struct {
	Effort
	Failed Share `json:"failed"`
	// LastFailure names the run that failed last, and why.
	LastFailure string `json:"lastFailure,omitempty"`
	// RatedBad is out of the revision's rated runs since the canary began.
	RatedBad Share `json:"ratedBad"`
}

// Effort is what some runs have taken together.
type Effort struct {
	Runs   int   `json:"runs"`
	Tokens int64 `json:"tokens"`
	// Seconds were spent in model calls.
	Seconds float64 `json:"seconds"`
}

// Add adds other to e.
func (e *Effort) Add(other Effort) {
	e.Runs += other.Runs
	e.Tokens += other.Tokens
	e.Seconds += other.Seconds
}

// TokensPerRun returns the mean, or 0 if there are no runs.
func (e Effort) TokensPerRun() float64 { return float64(e.Tokens) / float64(max(e.Runs, 1)) }

// Share is a count out of a total.
type Share struct {
	Count int `json:"count"`
	Of    int `json:"of"`
	// Interval is the 95% Wilson score interval of the share. It is zero while Of is.
	Interval [2]float64 `json:"interval"`
}

// String returns it as in "18/20 (70–97%)".
func (r Share) String() string {
	if r.Of == 0 {
		return "0/0"
	}
	return fmt.Sprintf("%d/%d (%.0f–%.0f%%)", r.Count, r.Of, 100*r.Interval[0], 100*r.Interval[1])
}
