package work

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"leather/api"
	"leather/internal/work/outbox"
	"leather/internal/work/pipeline"
	"leather/internal/work/step"
	"leather/store"
)

// Unsent is what a step, an agent or an output would have sent or stored. It has one of Step, Agent and Output.
type Unsent struct {
	// Step is a step or an element, such as notes[2].
	Step string `json:"step,omitempty"`
	// Agent is the one whose hook or call of a tool it is.
	Agent string `json:"agent,omitempty"`
	// Output is the type of an output, or [api.OutputRemember].
	Output string `json:"output,omitempty"`
	// Text says where it goes in its first line. Secrets in it are as the file spells them.
	Text string `json:"text,omitempty"`
	// Note says what cannot be told of it, and why.
	Note string `json:"note,omitempty"`
}

// stateReader is the part of a [store.Reader] that outputs use.
type stateReader interface {
	State(owner api.Ref, key string) (json.RawMessage, error)
}

// fixedState is a state that is the same for every key.
type fixedState json.RawMessage

func (s fixedState) State(api.Ref, string) (json.RawMessage, error) { return json.RawMessage(s), nil }

// Preview returns all that would follow from the result of an attempt which began with a state. It stores and sends nothing.
// An error is one that would fail the run.
func (j *Job) Preview(
	ctx context.Context, notifiers api.Catalog, a *step.Attempt, state json.RawMessage, result step.Result,
) ([]Unsent, error) {
	o := outputs{targets: outputTargets{catalog: notifiers}, job: j, attempt: a, now: a.Run.CreationTimestamp}
	return o.preview(ctx, fixedState(state), result)
}

// preview takes each part of the job by itself, so that one which needs an unknown result does not hide the others.
func (o outputs) preview(ctx context.Context, state stateReader, result step.Result) (all []Unsent, err error) {
	for _, part := range o.job.parts(result.Unknown != nil) {
		one := o
		one.job, one.targets = part.job, outputTargets{catalog: o.targets.catalog}
		made, err := one.ofAnswer(ctx, state, result)
		if part.job.next.HasQueue() && result.Unknown != nil {
			err = result.Unknown
		}
		if unknown, ok := errors.AsType[*pipeline.Unknown](err); ok {
			all = append(all, Unsent{Output: part.output, Note: unknown.Error()})
			continue
		}
		if err != nil {
			return all, err
		}
		all = append(all, unsentOf(ctx, part.output, made.effects)...)
		if made.onChange != nil {
			for _, unsent := range unsentOf(ctx, part.output, made.onChange.Effects) {
				unsent.Note = "it goes only if the answer differs from the last"
				all = append(all, unsent)
			}
		}
	}
	return all, nil
}

// previewFailure returns what would be sent once the job has given up.
func (o outputs) previewFailure(ctx context.Context, input step.Input, why string) []Unsent {
	var effects store.Effects
	o.targets = outputTargets{catalog: o.targets.catalog}
	o.addFailure(&effects, input.Scope, why)
	return unsentOf(ctx, api.OutputNotify, effects)
}

// part is a job that has one of the outputs of another, and nothing else.
type part struct {
	output string
	job    *Job
}

// parts splits the job. With spellOut, an output that would send the result reads it from the scope, which guards it.
func (j *Job) parts(spellOut bool) (parts []part) {
	add := func(output string, keep func(*Job)) {
		bare := j.withoutOutputs()
		keep(bare)
		parts = append(parts, part{output, bare})
	}
	declared := slices.Clone(j.outputs)
	for i, output := range declared {
		if spellOut && output.Text == "" && output.Body == nil && output.ForEach == "" {
			declared[i].Text = "{{" + api.ScopeOutput + "}}"
		}
	}
	artifacts := slices.DeleteFunc(slices.Clone(declared), func(d api.Output) bool { return d.Type != api.OutputArtifact })
	if len(artifacts) > 0 {
		add(api.OutputArtifact, func(bare *Job) { bare.outputs = artifacts })
	}
	add(api.OutputQueue, func(bare *Job) { bare.next = j.next })
	for _, output := range declared {
		if output.Type != api.OutputArtifact {
			add(output.Type, func(bare *Job) { bare.outputs = []api.Output{output} })
		}
	}
	add(api.OutputRemember, func(bare *Job) { bare.remember = j.remember })
	return parts
}

// withoutOutputs returns a copy of the job from whose answer nothing follows, not even a Curing's artifact.
func (j *Job) withoutOutputs() *Job {
	bare := *j
	bare.mode, bare.outputs, bare.evenCached, bare.next, bare.remember = firings, nil, nil, api.CuringOutput{}, nil
	return &bare
}

// unsentOf describes the effects of one output.
func unsentOf(ctx context.Context, output string, effects store.Effects) (all []Unsent) {
	add := func(text string) { all = append(all, Unsent{Output: output, Text: text}) }
	contents := map[string][]byte{}
	for _, hide := range effects.Hides {
		contents[hide.Name] = hide.Content.Bytes()
	}
	for _, item := range effects.Enqueue {
		switch {
		case item.Hide == "":
			add(describeDelivery(ctx, item))
		case len(item.Vars) > 0:
			add(fmt.Sprintf("queue/%s\nvars: %s\n\n%s", item.Queue, item.Vars, contents[item.Hide]))
		default:
			add(fmt.Sprintf("queue/%s\n\n%s", item.Queue, contents[item.Hide]))
		}
	}
	for _, artifact := range effects.Artifacts {
		add("an artifact\n\n" + string(artifact.Content.Bytes()))
	}
	for _, state := range effects.States {
		add(describeState(state))
	}
	for _, event := range effects.Events {
		all = append(all, Unsent{Output: output, Note: event.Message})
	}
	return all
}

func describeDelivery(ctx context.Context, item api.Item) string {
	var d outbox.Delivery
	_ = json.Unmarshal(item.Payload, &d) // It has just been encoded.
	switch {
	case d.Type == api.OutputHTTP:
		r, _ := d.Shown(ctx, d.Values) // It has just been filled in from these.
		return pipeline.Plan{Request: &r}.Text()
	case d.Type == api.OutputNotify && d.Subject != "":
		return fmt.Sprintf("notifier/%s\nSubject: %s\n\n%s", d.Notifier, d.Subject, d.Text)
	case d.Type == api.OutputNotify:
		return fmt.Sprintf("notifier/%s\n\n%s", d.Notifier, d.Text)
	case d.Append:
		return fmt.Sprintf("at the end of %s\n\n%s", d.Path, d.Content())
	}
	return d.Path + "\n\n" + d.Content()
}

func describeState(state store.State) string {
	head := "the state"
	if state.Key != "" {
		head += " of the key " + state.Key
	}
	if state.Value == nil {
		return head + "\n\n{}"
	}
	return head + "\n\n" + string(state.Value)
}
