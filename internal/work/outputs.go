package work

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work/intake"
	"leather/internal/work/telemetry/feed"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// answer is a run's output, with all that can be worked out before the transaction.
type answer struct {
	text    string
	content store.Blob
	cached  bool
	// artifact is nil if none is kept.
	artifact *api.Artifact
	// next is the queue that gets it as a hide, and fault why a branch could not be evaluated.
	next  string
	fault error
}

func (a *attempt) prepare(result agent.Result) answer {
	out := answer{text: result.Output, content: store.NewBlob([]byte(result.Output)), cached: result.Cached}
	asked := slices.ContainsFunc(a.job.outputs, func(o api.Output) bool { return o.Type == api.OutputArtifact })
	if a.job.mode == hides || asked && !out.cached {
		out.artifact = &api.Artifact{
			Header: api.NewHeader(api.KindArtifact, store.NewID("artifact")),
			Curing: cmp.Or(a.job.owner.Name, a.recipe.Definition.Name), Agent: a.run.Agent, Revision: a.run.Revision,
			Commit: a.run.Commit, Run: a.run.Name, Hides: a.run.Hides,
		}
		if len(a.items) > 0 && a.job.mode != firings {
			out.artifact.Queue, out.artifact.HideKind = a.items[0].Queue, a.items[0].HideKind
		}
		if a.recipe.FanIn {
			out.artifact.HideKind = a.job.owner.Name
		}
	}
	out.next, out.fault = a.job.route(out.text)
	return out
}

// route returns the next queue's pattern. A branch that cannot be evaluated on this answer does not match.
func (j *Job) route(output string) (queue string, fault error) {
	if len(j.branches) == 0 {
		return j.next, nil
	}
	value := expr.Decode([]byte(output))
	for i, b := range j.branches {
		matches, err := b.when.Match(value)
		if err != nil {
			fault = errors.Join(fault, fmt.Errorf("output.branches[%d].when: %w", i, err))
		}
		if matches {
			return b.queue, fault
		}
	}
	return j.next, fault
}

// deliver stores everything that follows from an answer.
func (a *attempt) deliver(tx *store.Tx, out answer) (err error) {
	a.deliveries = nil
	if out.fault != nil {
		err = tx.AddEvent(a.job.owner, api.EventWarning, "BranchFailed", a.run.Name+": "+out.fault.Error())
	}
	if out.artifact != nil {
		out.artifact.CreationTimestamp = tx.Now() // not that of a failed try, which a watch has passed
		err = errors.Join(err, tx.AddArtifact(out.artifact, out.content))
		if a.ArtifactDir != "" {
			_, seeErr := tx.See(ArtifactFiles, out.artifact.Name, "", time.Time{})
			err = errors.Join(err, seeErr, a.send(tx, "", delivery{Type: api.OutputArtifact, Path: a.ArtifactDir, Artifact: out.artifact.Name}))
		}
	}
	if out.next != "" {
		err = errors.Join(err, a.chain(tx, out, out.next, map[string]string{"artifact_id": out.artifact.Name, "curing_name": a.job.owner.Name}))
	}
	outputs := a.job.outputs
	if out.cached {
		outputs = a.job.evenCached
	}
	if err != nil || len(outputs) == 0 {
		return err
	}
	changed, err := a.differs(tx, out)
	for _, o := range outputs {
		if o.On != api.OnFailure && (o.On != api.OnChange || changed) {
			err = errors.Join(err, a.output(tx, o, out))
		}
	}
	return err
}

// differs reports whether an answer is not the job's previous one, if an output asks that.
func (a *attempt) differs(tx *store.Tx, out answer) (bool, error) {
	if !slices.ContainsFunc(a.job.outputs, func(o api.Output) bool { return o.On == api.OnChange }) {
		return false, nil
	}
	key, previous := "answer/"+a.job.owner.String()+"/"+a.recipe.Definition.Name, ""
	if _, err := tx.Mark(key, &previous); err != nil {
		return false, err
	}
	return previous != out.content.Digest(), tx.SetMark(key, out.content.Digest())
}

func (a *attempt) output(tx *store.Tx, o api.Output, out answer) error {
	name := a.job.recipe.Definition.Name
	d := delivery{Type: o.Type, Text: out.text}
	switch o.Type {
	case api.OutputQueue:
		return a.chain(tx, out, o.Queue, map[string]string{"content": out.text, "agent": name})
	case api.OutputFile:
		path, err := prompt.OutputPath(o.Path, name, tx.Now().In(a.job.recipe.Definition.Zone()))
		if err != nil {
			// Returning the error would undo the step, and with it the other outputs.
			return tx.AddEvent(a.job.owner, api.EventWarning, "OutputFailed", fmt.Sprintf("%s: fill in the path of a file output: %v", a.run.Name, err))
		}
		d.Path = secret.Path(a.job.baseDir, path)
		return a.send(tx, d.Path, d)
	case api.OutputHTTP:
		d.URL, d.Method, d.Headers, d.Path = o.URL, o.Method, o.Headers, a.job.baseDir
		return a.send(tx, store.NewBlob(fmt.Append(nil, o.URL)).Digest()[:12], d)
	case api.OutputNotify:
		if a.Muted {
			return nil
		}
		d.Notifier, d.Tags = o.Backend, a.job.recipe.Definition.Tags
		return a.send(tx, o.Backend, d)
	}
	return nil // an artifact is already stored
}

// deliverFailure tells the Notifiers that asked for it that the job has given up.
func (a *attempt) deliverFailure(tx *store.Tx, why string) (err error) {
	for _, o := range a.job.outputs {
		if o.On == api.OnFailure {
			err = errors.Join(err, a.output(tx, o, answer{text: "failed: " + why}))
		}
	}
	return err
}

// chain stores the answer as a new hide, and queues it under the input's correlation id.
func (a *attempt) chain(tx *store.Tx, out answer, pattern string, fields map[string]string) error {
	producer := cmp.Or(a.job.owner.Name, a.recipe.Definition.Name)
	hide := api.Hide{HideKind: producer, Source: producer, Details: map[string]string{"run": a.run.Name}}
	if out.artifact != nil {
		hide.Details["artifact"] = out.artifact.Name
	}
	if a.span != nil {
		hide.Details[tracing.Header] = a.span.Traceparent()
	}
	if err := tx.AddHide(&hide, out.content); err != nil {
		return err
	}
	input, correlation := hide.Name, ""
	if len(a.items) > 0 {
		input, correlation = cmp.Or(a.items[0].Hide, input), a.items[0].Correlation
	}
	correlation = cmp.Or(correlation, input)
	payload, err := json.Marshal(fields)
	if err != nil {
		return err
	}
	item := api.Item{Queue: intake.Expand(pattern, input, correlation), Hide: hide.Name, HideKind: hide.HideKind,
		Correlation: correlation, Curing: producer, Agent: fields["agent"], Payload: payload}
	a.Feed.Publish(feed.Event{Kind: "queue.enqueue", Source: "curing", EntityKind: "queue", EntityID: item.Queue, ParentSeq: a.announced,
		Payload: feed.Payload{Curing: producer, Queue: item.Queue, HideID: hide.Name}})
	return tx.Enqueue(&item)
}

// commandGrace is how long a server leaves a command's deliveries to that command.
const commandGrace = 2 * time.Minute

// send puts a delivery in the outbox. Those with one type and target leave in order.
func (a *attempt) send(tx *store.Tx, target string, d delivery) error {
	d.Agent, d.Owner = a.job.recipe.Definition.Name, a.job.owner
	item := api.Item{Queue: outboxQueue(d.Type, target), Agent: d.Agent}
	if a.run != nil {
		d.Run = a.run.Name
	}
	if d.Type != api.OutputNotify {
		d.Node = a.nodeName()
	}
	if a.ownOutbox {
		item.Queue, item.NotBefore = item.Queue+"#"+a.run.Name, tx.Now().Add(commandGrace)
		if !slices.Contains(a.deliveries, item.Queue) {
			a.deliveries = append(a.deliveries, item.Queue)
		}
	}
	return enqueueDelivery(tx, item, d)
}

func enqueueDelivery(tx *store.Tx, item api.Item, d delivery) (err error) {
	item.ID = store.NewID("delivery")
	if item.Payload, err = json.Marshal(d); err != nil {
		return err
	}
	return tx.Enqueue(&item)
}

// outboxQueue ends in a full stop, so that no target can make it look like a dead-letter queue.
func outboxQueue(deliveryType, target string) string {
	return strings.Join([]string{outboxPrefix, deliveryType, target + "."}, "/")
}

// notifierOf returns the Notifier that an outbox queue leads to, if it leads to one.
func notifierOf(queue string) (name string, ok bool) {
	target, ok := strings.CutPrefix(queue, outboxPrefix+"/"+api.OutputNotify+"/")
	if !ok {
		return "", false
	}
	return target[:max(strings.LastIndexByte(target, '.'), 0)], true
}
