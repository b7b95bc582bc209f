package api

import (
	"slices"
	"time"
)

// The reasons of the condition [Progressing]. A broken candidate has the reason of its fault, such as SkillNotFound.
const (
	// ReasonRolledOut: the declared revision serves.
	ReasonRolledOut = "RolledOut"
	// ReasonEvaluating: a verdict is on its way.
	ReasonEvaluating = "Evaluating"
	// ReasonEvalDelayed: an Eval cannot run for now, as in a model outage.
	ReasonEvalDelayed = "EvalDelayed"
	// ReasonEvalFailed: the declared revision fails an Eval.
	ReasonEvalFailed = "EvalFailed"
	// ReasonShadowing and ReasonCanary: the declared revision is in that stage of its rollout.
	ReasonShadowing = "Shadowing"
	ReasonCanary    = "Canary"
	// ReasonRolloutDelayed: its stage cannot go on for now, as in a model outage.
	ReasonRolloutDelayed = "RolloutDelayed"
	// ReasonShadowFailed and ReasonCanaryFailed: it has failed that stage.
	ReasonShadowFailed = "ShadowFailed"
	ReasonCanaryFailed = "CanaryFailed"
	// ReasonNotComparable: its shadow has been given up, as too many pairs told nothing.
	ReasonNotComparable = "NotComparable"
	// ReasonAwaitingPromotion: it has passed, and its rollout leaves the last step to a person.
	ReasonAwaitingPromotion = "AwaitingPromotion"
	// ReasonPromoted: the declared revision serves because a person said so.
	ReasonPromoted = "Promoted"
	// ReasonUndone: an earlier revision serves because a person said so.
	ReasonUndone = "Undone"
)

// IsRefusal reports whether a reason says that a revision has been tried and turned down, which waiting does not change.
func IsRefusal(reason string) bool {
	return slices.Contains([]string{ReasonEvalFailed, ReasonShadowFailed, ReasonCanaryFailed, ReasonNotComparable}, reason)
}

// Rollout is which revision of an agent serves, and which came before.
type Rollout struct {
	Agent string `json:"agent"`
	// Serving is empty while no revision may take work, and Declared while the files make none.
	Serving  string `json:"serving,omitempty"`
	Declared string `json:"declared,omitempty"`
	// Progress is the condition [Progressing] as far as the store knows, which takes no server.
	Progress Condition `json:"progress"`
	// Stages is how the declared revision has done on live work, if it has been tried there.
	Stages *Stages `json:"stages,omitempty"`
	// Revisions are in the order of their numbers.
	Revisions []Revision `json:"revisions"`
}

// Revision is one entry of an agent's history.
type Revision struct {
	// Number never changes, and is never given to another. It is 0 until the revision is stored in the history.
	Number   int       `json:"number"`
	Revision string    `json:"revision"`
	Created  time.Time `json:"created"`
	Commit   string    `json:"commit,omitempty"`
	// Served is when it last began to serve; it is zero if it never has.
	Served time.Time `json:"served,omitzero"`
	// PromotedBy is who forced it past its gates.
	PromotedBy string `json:"promotedBy,omitempty"`
	// Verdicts are oldest first. An Eval that was edited can have several.
	Verdicts []KeptVerdict `json:"verdicts,omitempty"`
	// Content is there when it is asked for.
	Content *RevisionContent `json:"content,omitempty"`
}

// KeptVerdict is what one Eval made of one revision. Of very many cases it has only the first that failed.
type KeptVerdict struct {
	Eval string `json:"eval"`
	// Digest identifies the Eval's spec.
	Digest string `json:"digest"`
	Pass   bool   `json:"pass"`
	// Stale says that the Eval has been edited or deleted since. It is worked out when the history is shown.
	Stale bool `json:"stale,omitempty"`
	Verdict
}

// RevisionContent is what a revision is the hash of.
type RevisionContent struct {
	Agent    AgentSpec `json:"agent"`
	Provider string    `json:"provider"`
	// Model is the model id.
	Model string `json:"model,omitempty"`
	// DefaultToolsets are those that the settings gave to every agent.
	DefaultToolsets []string               `json:"defaultToolsets,omitempty"`
	Skills          map[string]KeptSkill   `json:"skills,omitempty"`
	Toolsets        map[string]ToolsetSpec `json:"toolsets,omitempty"`
}

// KeptSkill is a Skill as a revision has it.
type KeptSkill struct {
	Spec SkillSpec `json:"spec"`
	// Source is its [SourceLabel].
	Source string `json:"source,omitempty"`
	// BaseDir is used once the Skill itself is gone.
	BaseDir string `json:"baseDir,omitempty"`
}
