package work

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"leather/api"
	"leather/internal/base/expr"
	"leather/internal/work/outbox"
	"leather/internal/work/step"
	"leather/store"
)

// outputTargets is what a process's settings say about all outputs.
type outputTargets struct {
	artifactDir string
	muted       bool
	// catalog has the Notifiers.
	catalog api.Catalog
	// node has the files and secrets that deliveries need.
	node string
}

// outputs works out what follows from a job's answer or failure: an artifact, the next stage's items, deliveries and state.
type outputs struct {
	targets outputTargets
	job     *Job
	// attempt is nil for items that have never run.
	attempt *step.Attempt
	now     time.Time
}

// answer is a run's output, or what one output makes of it.
type answer struct {
	text, mediaType string
	// scope is what templates are filled from.
	scope expr.Scope
	// absent says that no step has run, so there is nothing to send but what a template spells out.
	absent bool
	// artifact is the name of its artifact, if one is kept.
	artifact    string
	traceparent string
}

// products is all that follows from an answer.
type products struct {
	effects  store.Effects
	onChange *store.OnChange
	artifact string
}

// ofAnswer returns the products of a result. If a template or an expression fails, there are none.
func (o outputs) ofAnswer(ctx context.Context, r stateReader, result step.Result) (p products, err error) {
	ans := answer{
		text: result.Output, mediaType: result.MediaType, scope: result.Scope, absent: result.NoOutput, traceparent: result.Traceparent,
	}
	declared := o.job.outputs
	if result.Cached {
		declared = o.job.evenCached
		o.reportSkipped(&p.effects)
	}
	ans.artifact, err = o.addArtifact(&p.effects, declared, ans)
	if err != nil {
		return p, fmt.Errorf("the artifact output: %w", err)
	}
	p.artifact = ans.artifact
	if err := o.addNext(&p.effects, ans); err != nil {
		return p, fmt.Errorf("output.queue: %w", err)
	}
	for _, output := range declared {
		to := &p.effects
		if output.On == api.OnChange {
			p.onChange = cmp.Or(p.onChange, o.newOnChange(result))
			to = &p.onChange.Effects
		}
		if output.On == api.OnFailure || output.Type == api.OutputArtifact {
			continue
		}
		if err := o.add(ctx, to, output, ans); err != nil {
			return p, fmt.Errorf("the %s output: %w", output.Type, err)
		}
	}
	if err := o.remember(r, &p.effects, result); err != nil {
		return p, fmt.Errorf("remember: %w", err)
	}
	return p, nil
}

// newOnChange compares an answer with the last of its job, and of its key if it has one.
func (o outputs) newOnChange(result step.Result) *store.OnChange {
	key := "answer/" + o.job.owner.String() + "/" + o.attempt.Recipe.Definition.Name
	return &store.OnChange{Key: key, ItemKey: result.Key, Digest: store.NewBlob([]byte(result.Output)).Digest()}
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
// One whose template or condition fails is told in plain words, as the failure may be that very value.
func (o outputs) addFailure(to *store.Effects, scope expr.Scope, why string) {
	ans := answer{text: "failed: " + why, scope: maps.Clone(scope)}
	ans.scope[api.VariableError] = why
	for _, output := range o.job.outputs {
		if output.On != api.OnFailure {
			continue
		}
		var filled store.Effects
		err := o.add(context.Background(), &filled, output, ans)
		if err != nil {
			to.AddWarning(o.job.owner, "OutputFailed", fmt.Sprintf("%s: the notify output: %v", o.runName(), err))
			filled = store.Effects{}
			plain := api.Output{Type: output.Type, Backend: output.Backend}
			_ = o.add(context.Background(), &filled, plain, ans) // It has nothing to fill in.
		}
		to.Enqueue = append(to.Enqueue, filled.Enqueue...)
	}
}

func (o outputs) producer() string { return cmp.Or(o.job.owner.Name, o.job.recipe.Definition.Name) }

func (o outputs) runName() string {
	if o.attempt == nil {
		return ""
	}
	return o.attempt.Run.Name
}

// addArtifact keeps the run's one artifact, and returns its name or "".
// A Curing keeps its answer unless it declares what to keep.
func (o outputs) addArtifact(to *store.Effects, declared []api.Output, ans answer) (name string, err error) {
	declared = slices.DeleteFunc(slices.Clone(declared), func(d api.Output) bool { return d.Type != api.OutputArtifact })
	if o.job.mode == hides && len(declared) == 0 {
		declared = []api.Output{{Type: api.OutputArtifact}}
	}
	for _, output := range declared {
		kept, err := answersFor(output, ans)
		if err != nil {
			return "", err
		}
		if len(kept) > 0 {
			return o.keep(to, kept[0].text), nil
		}
	}
	return "", nil
}

func (o outputs) keep(to *store.Effects, text string) (name string) {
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
	to.Artifacts = append(to.Artifacts, store.NewArtifact{Artifact: artifact, Content: store.NewBlob([]byte(text))})
	if o.targets.artifactDir != "" {
		to.Seen = append(to.Seen, store.SeenKey{Scope: outbox.ArtifactFiles, Key: artifact.Name})
		o.send(to, "", outbox.Delivery{Type: api.OutputArtifact, Path: o.targets.artifactDir, Artifact: artifact.Name})
	}
	return artifact.Name
}

// add handles one declared output that is no artifact.
func (o outputs) add(ctx context.Context, to *store.Effects, output api.Output, ans answer) error {
	answers, err := answersFor(output, ans)
	if err != nil {
		return err
	}
	for _, one := range answers {
		switch output.Type {
		case api.OutputQueue:
			err = o.addStage(to, one, output, map[string]string{"content": one.text, "agent": o.job.recipe.Definition.Name})
		case api.OutputFile:
			err = o.addFile(to, output, one)
		case api.OutputHTTP:
			err = o.addRequest(ctx, to, output, one)
		case api.OutputNotify:
			err = o.addMessage(to, output, one)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
