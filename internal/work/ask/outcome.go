package ask

import (
	"fmt"
	"slices"
	"strings"

	"leather/api"
)

// The states of work that has no run. Other work is in the [api.Phase] of its run.
const (
	// Queued work has not begun.
	Queued api.Phase = "Queued"
	// Dropped work never will.
	Dropped api.Phase = "Dropped"
)

// precedence says which state stands for work whose legs are in several.
// A failure is told at once, as a fan-in would wait for it.
var precedence = []api.Phase{api.Failed, api.Cancelled, api.Parked, api.Running, api.Waiting, Queued, api.Succeeded, Dropped}

// Outcome is where the work on a hide stands, over all its stages.
type Outcome struct {
	// ID is the hide.
	ID string `json:"id"`
	Leg
	// Legs is set if the work has fanned out and not joined again. The outcome is then that of the leg which matters most,
	// and once all have succeeded it has all their answers.
	Legs []Leg `json:"legs,omitempty"`
	// Usage adds up the runs of all stages, with their subagents.
	Usage api.Usage `json:"usage"`
	// Page, of Pages, is where the run is in a long text, while it reads one.
	Page  int `json:"page,omitempty"`
	Pages int `json:"pages,omitempty"`
}

// Leg is how far the work has come along one way through a pipeline.
type Leg struct {
	State api.Phase `json:"state"`
	// Why says why it waits, has failed or was dropped.
	Why string `json:"why,omitempty"`
	// Owner is the Agent, Curing or Lifecycle that has the work, or is to take it.
	Owner api.Ref `json:"owner,omitzero"`
	Run   string  `json:"run,omitempty"`
	// Draft is the text that the model is writing, for a message that has asked for a stream.
	Draft    string `json:"draft,omitempty"`
	Artifact string `json:"artifact,omitempty"`
	Answer   string `json:"answer,omitempty"`
	// CutOff says that the answer ends at the message's limit on tokens.
	CutOff bool `json:"cutOff,omitempty"`
	// Warnings are reasons to doubt the answer.
	Warnings []string `json:"warnings,omitempty"`
}

// Ended reports whether nothing more will come of it.
func (l Leg) Ended() bool { return l.State.Final() || l.State == Dropped }

// Summary returns the state and the reason for it.
func (l Leg) Summary() string { return strings.TrimSuffix(string(l.State)+": "+l.Why, ": ") }

// Err says why work has ended without an answer. It is nil for any other.
func (l Leg) Err() error {
	if !l.Ended() || l.State == api.Succeeded {
		return nil
	}
	what := "the work"
	if l.Owner.Name != "" {
		what = l.Owner.String()
	}
	if l.Run != "" {
		what += " (" + l.Run + ")"
	}
	ending := map[api.Phase]string{api.Failed: "failed", api.Cancelled: "was cancelled", Dropped: "was dropped"}
	return fmt.Errorf("%s %s: %s", what, ending[l.State], l.Why)
}

func newOutcome(id string, legs []Leg, usage api.Usage) Outcome {
	o := Outcome{ID: id, Usage: usage}
	o.Leg = slices.MinFunc(legs, func(a, b Leg) int { return slices.Index(precedence, a.State) - slices.Index(precedence, b.State) })
	if len(legs) == 1 {
		return o
	}
	o.Legs = legs
	if o.State == api.Succeeded {
		var answers []string
		for _, leg := range legs {
			if leg.Answer != "" {
				answers = append(answers, leg.Answer)
			}
		}
		o.Answer = strings.Join(answers, "\n\n")
	}
	return o
}
