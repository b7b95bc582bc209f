package work

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strings"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/base/expr"
	"leather/internal/work/ask"
	"leather/internal/work/telemetry/tracing"
	"leather/store"
)

// addNext sends the answer to the queue that a Curing's output object chooses, if any.
func (o outputs) addNext(to *store.Effects, ans answer) error {
	queue, faults := o.job.nextQueue(ans)
	if faults != nil {
		to.AddWarning(o.job.owner, "BranchFailed", o.runName()+": "+faults.Error())
	}
	if queue == "" || ans.absent {
		return nil
	}
	payload := map[string]string{"artifact_id": ans.artifact, "curing_name": o.job.owner.Name}
	return o.addStage(to, ans, api.Output{Queue: queue}, payload)
}

// nextQueue returns the next queue's template. A branch that cannot be evaluated on this answer does not match.
func (j *Job) nextQueue(ans answer) (queue string, err error) {
	if len(j.next.Branches) == 0 {
		return j.next.Queue, nil
	}
	scope := maps.Clone(ans.scope)
	scope[api.ScopeOutput] = expr.Decode([]byte(ans.text))
	var faults []error
	for i, b := range j.next.Branches {
		matches, err := scope.Match(b.When)
		if err != nil {
			faults = append(faults, fmt.Errorf("output.branches[%d].when: %w", i, err))
		}
		if matches {
			return b.Queue, errors.Join(faults...)
		}
	}
	return j.next.Queue, errors.Join(faults...)
}

// addStage makes a new hide of the answer, and queues it under the input's correlation id, with the input's vars and its own.
func (o outputs) addStage(to *store.Effects, ans answer, output api.Output, payload map[string]string) (err error) {
	hide := o.newHide(ans)
	item := api.Item{Hide: hide.Name, HideKind: hide.HideKind, Correlation: hide.Name, Curing: o.producer(), Agent: payload["agent"]}
	input := hide.Name
	if items := o.attempt.Items; len(items) > 0 {
		input = cmp.Or(items[0].Hide, input)
		item.Correlation = cmp.Or(items[0].Correlation, input)
	}
	item.Queue, err = queueName(output.Queue, ans.scope, input, item.Correlation)
	if err != nil {
		return fmt.Errorf("queue: %w", err)
	}
	hide.Details[ask.DetailQueue], item.AskedBy = item.Queue, o.attempt.Run.AskedBy
	item.Vars, err = nextVars(ans.scope, output.Vars)
	if err != nil {
		return fmt.Errorf("vars: %w", err)
	}
	item.Payload, _ = json.Marshal(payload) // Strings always encode.
	to.Hides = append(to.Hides, store.NewHide{Hide: hide, Content: store.NewBlob([]byte(ans.text))})
	to.Enqueue = append(to.Enqueue, item)
	return nil
}

func (o outputs) newHide(ans answer) api.Hide {
	producer := o.producer()
	hide := api.Hide{HideKind: producer, Source: producer, Details: map[string]string{"run": o.runName()}}
	// An answer stays as it is written, even if it looks like a page or a mail.
	hide.MediaType = cmp.Or(ans.mediaType, document.TypeOf(document.File{MediaType: "text/plain", Content: []byte(ans.text)}))
	hide.Name = store.NewID("hide_" + producer)
	if ans.artifact != "" {
		hide.Details["artifact"] = ans.artifact
	}
	if ans.traceparent != "" {
		hide.Details[tracing.Header] = ans.traceparent
	}
	return hide
}

func queueName(template string, scope expr.Scope, hide, correlation string) (string, error) {
	if !strings.Contains(template, "{{") {
		return template, nil
	}
	scope = maps.Clone(scope)
	scope[api.VariableHide], scope[api.VariableCorrelation] = hide, correlation
	name, err := expr.Filler{Source: scope}.Path(template)
	if err != nil {
		return "", err
	}
	if strings.HasSuffix(name, store.DeadSuffix) && !strings.HasSuffix(template, store.DeadSuffix) {
		name += "." // Data must not make it a dead-letter queue.
	}
	return name, api.CheckQueueName(name)
}

// nextVars returns the vars of the run with those that an output sets, or nil if there are none.
func nextVars(scope expr.Scope, template api.JSONTemplate) (json.RawMessage, error) {
	carried, err := scope.Get(api.ScopeVars)
	if err != nil {
		return nil, err
	}
	own, err := expr.Filler{Source: scope}.JSON(json.RawMessage(template))
	if err != nil {
		return nil, err
	}
	if fields, isMap := own.(map[string]any); isMap {
		fields = maps.Clone(fields)
		delete(fields, api.VarMail) // A model's answer must not choose who gets a reply.
		own = fields
	}
	vars := map[string]any{}
	for _, values := range []any{carried, own} {
		fields, isMap := values.(map[string]any)
		if values != nil && !isMap {
			return nil, errors.New("they must be a map of names to values")
		}
		maps.Copy(vars, fields)
	}
	if len(vars) == 0 {
		return nil, nil
	}
	return expr.JSON(vars)
}
