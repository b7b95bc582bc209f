package agent

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/llm"
)

// Journal keeps a run's steps in order.
type Journal interface {
	// Append returns once the steps are durable.
	Append(ctx context.Context, steps ...Step) error
}

// The kinds of [Step], with the fields that each sets. They are stored, so they never change.
const (
	StepHook         = "hook"         // Name; written before the hook starts
	StepHookFailure  = "hookFailure"  // Name, Error
	StepSystem       = "system"       // Text
	StepInstructions = "instructions" // Text: what the MCP servers add to the system prompt
	StepCache        = "cache"        // Text is the cached answer
	StepServer       = "server"       // Server, if anything is known of it
	StepClear        = "clear"        // the conversation was forgotten
	StepPrompt       = "prompt"       // Turn, Text
	StepTools        = "tools"        // Tools: what the scope holds from here on
	StepReply        = "reply"        // Request, Reply, Estimated, Duration
	StepSummary      = "summary"      // as a reply, or Request and Error
	StepNote         = "note"         // as a reply; Name is the page
	StepOverflow     = "overflow"     // Request, Error, Window, PromptTokens; Reply if the server cut the prompt
	StepApproval     = "approval"     // Name, CallID, Approved; Text is the reason
	StepStart        = "start"        // Name, CallID; written before the call is sent
	StepUnsent       = "unsent"       // Name, CallID, Error: the call just started reached no server
	StepResult       = "result"       // Name, CallID, Text and Images or Error, Replayed, Duration
	StepWarning      = "warning"      // Text
	StepFailure      = "failure"      // Error, Rewind: an attempt ended here
)

// The kinds of [Step] in the journal of a pipeline. Each sets Name, which is a step or an element such as notes[2], and Action.
const (
	StepBegin   = "stepBegin"   // Text is what is run or sent; Approved; written before that happens
	StepWait    = "stepWait"    // Error: what it began has had no effect, and is done again later
	StepDone    = "stepDone"    // Text or Data, MediaType, Run, Warnings, Duration; Error if it failed and the run went on
	StepSkipped = "stepSkipped" // its when was false or, with Error, a dry run has left it out
	StepFailed  = "stepFailed"  // Error: an attempt ended here
)

// Step is one entry of a journal.
type Step struct {
	Kind string    `json:"kind"`
	At   time.Time `json:"at"`
	Turn int       `json:"turn,omitempty"`
	// Name is the tool's or the hook's.
	Name   string `json:"name,omitempty"`
	CallID string `json:"callId,omitempty"`
	Text   string `json:"text,omitempty"`
	Error  string `json:"error,omitempty"`

	// Action is what a pipeline's step does, and Run the run of its agent.
	Action string `json:"action,omitempty"`
	Run    string `json:"run,omitempty"`
	// Data is a step's result if that is no text.
	Data      []byte   `json:"data,omitempty"`
	MediaType string   `json:"mediaType,omitempty"`
	Warnings  []string `json:"warnings,omitempty"`

	Images  []llm.Image      `json:"images,omitempty"`
	Tools   []ToolDefinition `json:"tools,omitempty"`
	Request *Outline         `json:"request,omitempty"`
	Reply   *llm.Reply       `json:"reply,omitempty"`
	// Estimated says that the reply's usage is ours, as the server reported none.
	Estimated bool `json:"estimated,omitempty"`
	// Window and PromptTokens are the sizes that the server named when it refused a request.
	Window       int     `json:"window,omitempty"`
	PromptTokens int     `json:"promptTokens,omitempty"`
	Server       *Server `json:"server,omitempty"`

	Approved bool `json:"approved,omitempty"`
	// Replayed marks a result that repeats an earlier call's.
	Replayed bool `json:"replayed,omitempty"`
	// Unchanged marks the result of a call that was made twice in a row, and returned the same.
	Unchanged bool `json:"unchanged,omitempty"`
	// Rewind marks a failure after which the run goes on from its last tool result, without the steps since.
	Rewind   bool         `json:"rewind,omitempty"`
	Duration api.Duration `json:"duration,omitempty"`
	// Waited is the part of a model call's Duration in which it waited for its turn.
	Waited api.Duration `json:"waited,omitempty"`
}

// Shown returns the entry as people may see it. A credential that a pipeline has fetched is stored, so that the run can go on,
// and is blotted out here.
func (s Step) Shown() Step {
	if s.Kind == StepBegin || s.Kind == StepDone && s.Action != api.ActionAgent {
		s.Text = secret.MaskFields(s.Text)
	}
	return s
}

// Usage returns the tokens that the step spent.
func (s Step) Usage() api.Usage {
	if s.Reply == nil {
		return api.Usage{}
	}
	return s.Reply.Usage
}

// EffortOf returns what the model calls in the journal of one run have taken.
func EffortOf(journal []Step) api.Effort {
	effort := api.Effort{Runs: 1}
	for _, s := range journal {
		if s.Reply != nil {
			effort.Tokens += s.Usage().Total()
			effort.Seconds += (s.Duration - s.Waited).Std().Seconds()
		}
	}
	return effort
}

// WasCached reports whether a journal's answer is an earlier run's.
func WasCached(journal []Step) bool {
	return slices.ContainsFunc(journal, func(s Step) bool { return s.Kind == StepCache })
}

// ToolDefinition is a tool as the model is told of it.
type ToolDefinition struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

// Outline identifies a request to the model, whose content the earlier steps hold.
type Outline struct {
	Messages int `json:"messages"`
	// Tools are the names of those offered.
	Tools     []string `json:"tools,omitempty"`
	MaxTokens int      `json:"maxTokens"`
	// Checksum covers the messages and the tools' definitions.
	Checksum uint32 `json:"checksum"`
}
