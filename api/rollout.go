package api

import "time"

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
	// ReasonPromoted: the declared revision serves because a person said so.
	ReasonPromoted = "Promoted"
	// ReasonUndone: an earlier revision serves because a person said so.
	ReasonUndone = "Undone"
)

// Rollout is which revision of an agent serves, and which came before.
type Rollout struct {
	Agent string `json:"agent"`
	// Serving is empty while no revision may take work, and Declared while the files make none.
	Serving  string `json:"serving,omitempty"`
	Declared string `json:"declared,omitempty"`
	// Progress is the condition [Progressing] as far as the store knows, which takes no server.
	Progress Condition `json:"progress"`
	// Revisions are oldest first.
	Revisions []Revision `json:"revisions"`
}

// Revision is one entry of an agent's history.
type Revision struct {
	// Number rises with each change. A revision that is declared again gets a new one.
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
