package pipeline

import (
	"maps"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
)

// NotSent is what the journal of a dry run says of a step that it has only shown.
const NotSent = "a dry run does not send it"

// Unknown is the error of a step that a dry run has not sent, and of whatever reads its result.
// It ends nothing: the result of the step that meets it is unknown too, and the run goes on.
type Unknown struct {
	// Step is the label of the one that was not sent.
	Step string
}

func (u *Unknown) Error() string {
	return "it needs the result of step " + u.Step + ", which was not sent"
}

// addUnknown ends a call whose result cannot be known.
func (j *journal) addUnknown(call *Call, unknown *Unknown) *Data {
	entry := call.entry(agent.StepSkipped)
	entry.Error = unknown.Error()
	if unknown.Step == call.Label() {
		entry.Error = NotSent
	}
	j.add(entry)
	return &Data{Unknown: unknown}
}

// guardUnknown makes each expression fail that reads an unknown result, where it would else take it for a missing one.
func (x *execution) guardUnknown(step *api.Step, result *Data) {
	if result.Unknown == nil && x.unknown == nil {
		return
	}
	unknown := map[expr.Path]*Unknown{}
	maps.Copy(unknown, x.unknown)
	unknown[expr.Path{Variable: api.ScopeOutput}] = result.Unknown
	if result.Unknown != nil && step.Name != "" {
		unknown[expr.Path{Variable: api.ScopeSteps}] = result.Unknown
		unknown[expr.Path{Variable: api.ScopeSteps, Field: step.Name}] = result.Unknown
	}
	x.unknown = unknown
	x.scope[expr.Guard] = func(read expr.Path) error {
		if read.Variable == api.ScopeOutput {
			read.Field = ""
		}
		if why := unknown[read]; why != nil {
			return why
		}
		return nil
	}
}

// CheckKnown returns an [*Unknown] if the input or a prompt of an agent step needs a result that is not known.
func (c *Call) CheckKnown(def *agent.Definition) (unknown error) {
	guard, guarded := c.Scope[expr.Guard].(func(expr.Path) error)
	if !guarded {
		return nil
	}
	if _, err := c.Input(); err != nil {
		return err
	}
	watched := maps.Clone(c.Scope)
	watched[expr.Guard] = func(read expr.Path) error {
		err := guard(read)
		if err != nil {
			unknown = err
		}
		return err
	}
	def.RecordScope(watched)
	return unknown
}
