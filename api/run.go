package api

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Phase is where a run stands.
type Phase string

// The phases of a run. The last three are final.
const (
	Running Phase = "Running"
	// Waiting runs go on later from their journal: after a retry's backoff, an outage or a restart.
	Waiting Phase = "Waiting"
	// Parked runs wait for an approval.
	Parked    Phase = "Parked"
	Succeeded Phase = "Succeeded"
	Failed    Phase = "Failed"
	Cancelled Phase = "Cancelled"
)

// Final reports whether the run has ended for good.
func (p Phase) Final() bool { return p == Succeeded || p == Failed || p == Cancelled }

// Usage counts tokens.
type Usage struct {
	PromptTokens     int64 `json:"promptTokens" doc:"Tokens sent."`
	CompletionTokens int64 `json:"completionTokens" doc:"Tokens received."`
	CachedTokens     int64 `json:"cachedTokens,omitempty" doc:"The tokens sent that the server had in its cache, where it says."`
}

// Total returns both counts together.
func (u Usage) Total() int64 { return u.PromptTokens + u.CompletionTokens }

// Add adds other to u.
func (u *Usage) Add(other Usage) {
	u.PromptTokens += other.PromptTokens
	u.CompletionTokens += other.CompletionTokens
	u.CachedTokens += other.CachedTokens
}

// Run records one run of an agent, over all its attempts.
type Run struct {
	Header
	Agent      string    `json:"agent" doc:"The Agent. A run of steps has none: each of its agents has a run of its own."`
	Revision   string    `json:"revision" doc:"The revision that the run began with and ends on."`
	Commit     string    `json:"commit,omitempty" doc:"The commit that its agent came from, if a git Source applied it."`
	Model      string    `json:"model" doc:"The Model."`
	Owner      Ref       `json:"owner,omitzero" doc:"The Curing, Lifecycle or Channel that started it, or the Agent that was asked."`
	AskedBy    string    `json:"askedBy,omitempty" doc:"The name of the token, or the sender on a channel, that brought its input."`
	Parent     string    `json:"parent,omitempty" doc:"For a subagent or an agent step, the run that created it."`
	Root       string    `json:"root,omitempty" doc:"For a subagent, the run at the top of its family."`
	Step       string    `json:"step,omitempty" doc:"For the run of an agent step, that step of its parent, such as notes[2]."`
	Subagent   Subagent  `json:"subagent,omitzero" doc:"What its parent asked, and what it answered."`
	Queue      string    `json:"queue,omitempty" doc:"The queue of its items."`
	Node       string    `json:"node,omitempty" doc:"The node that last worked on it, where several share a database."`
	Hides      []string  `json:"hides,omitempty" doc:"Its input hides."`
	Phase      Phase     `json:"phase" doc:"Running, Waiting, Parked, Succeeded, Failed or Cancelled."`
	Attempts   int       `json:"attempts" doc:"Attempts that have been spent."`
	Error      string    `json:"error,omitempty" doc:"Why it failed or waits."`
	Artifact   string    `json:"artifact,omitempty" doc:"The artifact that it made."`
	Usage      Usage     `json:"usage" doc:"The tokens that it spent."`
	Cost       float64   `json:"cost,omitempty" doc:"Their price, if the Model has prices."`
	FinishedAt time.Time `json:"finishedAt,omitzero" doc:"When it ended."`
}

// Subagent is the part of a [Run] that only a child has.
type Subagent struct {
	ID         string   `json:"id,omitempty" doc:"What its parent calls it."`
	Name       string   `json:"name,omitempty" doc:"The label that its parent gave it."`
	Question   string   `json:"question,omitempty" doc:"Its task."`
	Timeout    Duration `json:"timeout,omitempty" doc:"How long it may run, waiting aside."`
	Sequential bool     `json:"sequential,omitempty" doc:"It runs while none of its siblings does."`
	Order      int      `json:"order,omitempty" doc:"Its place among the siblings that have been started, from 1."`
	TimedOut   bool     `json:"timedOut,omitempty" doc:"It failed by running out of time."`
	Result     string   `json:"result,omitempty" doc:"Its answer, as its parent gets it."`
}

// Elapsed returns the time from the run's start to its end, or to now.
func (r *Run) Elapsed(now time.Time) time.Duration {
	if !r.FinishedAt.IsZero() {
		now = r.FinishedAt
	}
	return now.Sub(r.CreationTimestamp)
}

// Approval records one tool call that waits, or waited, for a person.
type Approval struct {
	Header
	Run       string          `json:"run" doc:"The parked run."`
	Call      string          `json:"call" doc:"Which of the run's calls this is."`
	Agent     string          `json:"agent" doc:"The Agent, or for a step the name of its Curing or Lifecycle."`
	Tool      string          `json:"tool" doc:"The tool, or the word step and the step's name."`
	Arguments json.RawMessage `json:"arguments" doc:"The exact arguments, or what the step will run or send."`
	State     string          `json:"state" doc:"Pending, Approved, Denied or Expired."`
	Reason    string          `json:"reason,omitempty" doc:"The reason given with the decision."`
	DecidedBy string          `json:"decidedBy,omitempty" doc:"Who decided."`
	DecidedAt time.Time       `json:"decidedAt,omitzero" doc:"When."`
	ExpiresAt time.Time       `json:"expiresAt" doc:"When it is denied unless decided."`
}

// StepPrefix starts the Tool of an [Approval] that is for a step. No tool's name has a space.
const StepPrefix = "step "

// IsStep reports whether the Tool of an [Approval] is a step.
func IsStep(tool string) bool { return strings.HasPrefix(tool, StepPrefix) }

// Subject says what waits, as seen from its run.
func (a *Approval) Subject() string {
	if IsStep(a.Tool) {
		return "its " + a.Tool
	}
	return "its call of " + a.Tool
}

// The states of an [Approval].
const (
	ApprovalPending  = "Pending"
	ApprovalApproved = "Approved"
	ApprovalDenied   = "Denied"
	ApprovalExpired  = "Expired"
)

var runKind = &Kind{
	Name: KindRun, Record: true, make: func() Named { return new(Run) },
	Doc:    "One run of an agent, over all its attempts.",
	Reason: typed(func(r *Run) string { return r.Error }),
	Selectable: typed(func(r *Run) map[string]string {
		return map[string]string{
			"agent": r.Agent, "phase": string(r.Phase), "owner.kind": r.Owner.Kind, "owner.name": r.Owner.Name, "parent": r.Parent,
		}
	}),
	Columns: []Column{
		column("PHASE", func(r *Run) string { return string(r.Phase) }),
		column("AGENT", func(r *Run) string { return r.Agent }),
		column("FOR", func(r *Run) string {
			if r.Step != "" {
				return "step " + r.Step
			}
			if r.Owner.Name == "" {
				return ""
			}
			return r.Owner.String()
		}),
		countColumn("TOKENS", func(r *Run) int64 { return r.Usage.Total() }),
		{Name: "DURATION", Value: func(r Named, now time.Time) string {
			return r.(*Run).Elapsed(now).Round(time.Millisecond).String()
		}},
		wide(column("PARENT", func(r *Run) string { return r.Parent })),
		wide(countColumn("ATTEMPTS", func(r *Run) int { return r.Attempts })),
		wide(column("COST", func(r *Run) string { return strconv.FormatFloat(r.Cost, 'f', 4, 64) })),
		wide(column("REVISION", func(r *Run) string { return r.Revision })),
		wide(column("COMMIT", func(r *Run) string { return ShortCommit(r.Commit) })),
	},
}

var approvalKind = &Kind{
	Name: KindApproval, Record: true, make: func() Named { return new(Approval) },
	Doc: "One tool call that waits, or waited, for a person.",
	Selectable: typed(func(a *Approval) map[string]string {
		return map[string]string{"state": a.State, "agent": a.Agent, "run": a.Run}
	}),
	Columns: []Column{
		column("STATE", func(a *Approval) string { return a.State }),
		column("AGENT", func(a *Approval) string { return a.Agent }),
		column("TOOL", func(a *Approval) string { return a.Tool }),
		column("ARGUMENTS", func(a *Approval) string { return string(a.Arguments) }),
		wide(column("RUN", func(a *Approval) string { return a.Run })),
		wide(timeColumn("EXPIRES", func(a *Approval) time.Time { return a.ExpiresAt })),
	},
}
