package work

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work/intake"
	"leather/internal/work/outbox"
	"leather/internal/work/step"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// commandGrace is how long a server leaves a command's deliveries to that command.
const commandGrace = 2 * time.Minute

// outputTargets is what a process's settings say about all outputs.
type outputTargets struct {
	artifactDir string
	muted       bool
	// node has the files and secrets that deliveries need.
	node string
}

// outputs works out what follows from a job's answer or failure: an artifact, the next stage's item, and deliveries.
type outputs struct {
	targets outputTargets
	job     *Job
	// attempt is nil for items that have never run.
	attempt *step.Attempt
	now     time.Time
}

// answer is a run's output.
type answer struct {
	text    string
	content store.Blob
	// artifact is the name of its artifact, if one is kept.
	artifact    string
	traceparent string
}

func (o outputs) addAnswer(to *store.Settlement, result step.Result) {
	ans := answer{text: result.Output, content: store.NewBlob([]byte(result.Output)), traceparent: result.Traceparent}
	declared := o.job.outputs
	if result.Cached {
		declared = o.job.evenCached
		o.reportSkipped(&to.Effects)
	}
	if o.job.mode == hides || slices.ContainsFunc(declared, func(d api.Output) bool { return d.Type == api.OutputArtifact }) {
		ans.artifact = o.addArtifact(&to.Effects, ans.content)
		to.Run.Artifact = ans.artifact
	}
	next, err := o.job.nextQueue(ans.text)
	if err != nil {
		to.Effects.AddWarning(o.job.owner, "BranchFailed", to.Run.Name+": "+err.Error())
	}
	if next != "" {
		o.addStage(&to.Effects, ans, next, map[string]string{"artifact_id": ans.artifact, "curing_name": o.job.owner.Name})
	}
	for _, output := range declared {
		switch output.On {
		case api.OnFailure:
		case api.OnChange:
			if to.OnChange == nil {
				key := "answer/" + o.job.owner.String() + "/" + o.attempt.Recipe.Definition.Name
				to.OnChange = &store.OnChange{Key: key, Digest: ans.content.Digest()}
			}
			o.add(&to.OnChange.Effects, output, ans)
		default:
			o.add(&to.Effects, output, ans)
		}
	}
}

// reportSkipped says so if a cached answer skips any output.
func (o outputs) reportSkipped(to *store.Effects) {
	// The outputs that are not skipped come last.
	skipped := o.job.outputs[:len(o.job.outputs)-len(o.job.evenCached)]
	if slices.ContainsFunc(skipped, func(d api.Output) bool { return d.On != api.OnFailure }) {
		to.AddEvent(o.job.owner, "OutputsSkipped", o.runName()+": its answer is from the cache, which skips the Lifecycle's outputs")
	}
}

// addFailure tells the Notifiers that asked for it that the job has given up.
func (o outputs) addFailure(to *store.Effects, why string) {
	for _, output := range o.job.outputs {
		if output.On == api.OnFailure {
			o.add(to, output, answer{text: "failed: " + why})
		}
	}
}

func (o outputs) producer() string { return cmp.Or(o.job.owner.Name, o.job.recipe.Definition.Name) }

func (o outputs) addArtifact(to *store.Effects, content store.Blob) (name string) {
	run, items := o.attempt.Run, o.attempt.Items
	artifact := api.Artifact{
		Header: api.NewHeader(api.KindArtifact, store.NewID("artifact")),
		Curing: o.producer(), Agent: run.Agent, Revision: run.Revision, Commit: run.Commit, Run: run.Name, Hides: run.Hides,
	}
	if len(items) > 0 && o.job.mode != firings {
		artifact.Queue, artifact.HideKind = items[0].Queue, items[0].HideKind
	}
	if o.attempt.Recipe.FanIn {
		artifact.HideKind = o.job.owner.Name
	}
	to.Artifacts = append(to.Artifacts, store.NewArtifact{Artifact: artifact, Content: content})
	if o.targets.artifactDir != "" {
		to.Seen = append(to.Seen, store.SeenKey{Scope: outbox.ArtifactFiles, Key: artifact.Name})
		o.send(to, "", outbox.Delivery{Type: api.OutputArtifact, Path: o.targets.artifactDir, Artifact: artifact.Name})
	}
	return artifact.Name
}

// nextQueue returns the next queue's pattern. A branch that cannot be evaluated on this answer does not match.
func (j *Job) nextQueue(output string) (queue string, err error) {
	if len(j.branches) == 0 {
		return j.next, nil
	}
	value := expr.Scope{api.ScopeOutput: expr.Decode([]byte(output))}
	var faults []error
	for i, b := range j.branches {
		matches, err := b.when.Match(value)
		if err != nil {
			faults = append(faults, fmt.Errorf("output.branches[%d].when: %w", i, err))
		}
		if matches {
			return b.queue, errors.Join(faults...)
		}
	}
	return j.next, errors.Join(faults...)
}

// add handles one declared output. An artifact has been added already.
func (o outputs) add(to *store.Effects, output api.Output, ans answer) {
	def := o.job.recipe.Definition
	d := outbox.Delivery{Type: output.Type, Text: ans.text}
	switch output.Type {
	case api.OutputQueue:
		o.addStage(to, ans, output.Queue, map[string]string{"content": ans.text, "agent": def.Name})
	case api.OutputFile:
		path, err := prompt.OutputPath(output.Path, def.Name, o.now.In(def.Zone()))
		if err != nil {
			to.AddWarning(o.job.owner, "OutputFailed", fmt.Sprintf("%s: fill in the path of a file output: %v", o.runName(), err))
			return
		}
		d.Path, d.AnsweredAt = secret.Path(o.job.baseDir, path), o.now
		o.send(to, d.Path, d)
	case api.OutputHTTP:
		d.URL, d.Method, d.Headers, d.Path = output.URL, output.Method, output.Headers, o.job.baseDir
		o.send(to, store.NewBlob(fmt.Append(nil, output.URL)).Digest()[:12], d)
	case api.OutputNotify:
		if !o.targets.muted {
			d.Notifier, d.Tags = output.Backend, def.Tags
			o.send(to, output.Backend, d)
		}
	}
}

func (o outputs) runName() string {
	if o.attempt == nil {
		return ""
	}
	return o.attempt.Run.Name
}

// addStage makes a new hide of the answer, and queues it under the input's correlation id.
func (o outputs) addStage(to *store.Effects, ans answer, pattern string, fields map[string]string) {
	producer := o.producer()
	hide := api.Hide{HideKind: producer, Source: producer, Details: map[string]string{"run": o.runName()}}
	hide.Name = store.NewID("hide_" + producer)
	if ans.artifact != "" {
		hide.Details["artifact"] = ans.artifact
	}
	if ans.traceparent != "" {
		hide.Details[tracing.Header] = ans.traceparent
	}
	input, correlation := hide.Name, hide.Name
	if items := o.attempt.Items; len(items) > 0 {
		input = cmp.Or(items[0].Hide, input)
		correlation = cmp.Or(items[0].Correlation, input)
	}
	payload, _ := json.Marshal(fields) // Strings always encode.
	to.Hides = append(to.Hides, store.NewHide{Hide: hide, Content: ans.content})
	to.Enqueue = append(to.Enqueue, api.Item{
		Queue: intake.Expand(pattern, input, correlation), Hide: hide.Name, HideKind: hide.HideKind,
		Correlation: correlation, Curing: producer, Agent: fields["agent"], Payload: payload,
	})
}

// send puts a delivery in the outbox. A command's go in queues of their own, which a server leaves alone for a while.
func (o outputs) send(to *store.Effects, target string, d outbox.Delivery) {
	d.Agent, d.Owner, d.Run = o.job.recipe.Definition.Name, o.job.owner, o.runName()
	if d.Type != api.OutputNotify {
		d.Node = o.targets.node
	}
	item := d.Item(target)
	if o.attempt != nil && o.attempt.Terminal != nil {
		item.Queue += "#" + d.Run
		item.NotBefore = o.now.Add(commandGrace)
	}
	to.Enqueue = append(to.Enqueue, item)
}
