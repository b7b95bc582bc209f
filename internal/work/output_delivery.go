package work

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"time"

	"leather/api"
	"leather/internal/agent/prompt"
	"leather/internal/base/expr"
	"leather/internal/base/secret"
	"leather/internal/work/outbox"
	"leather/store"
)

// commandGrace is how long a server leaves a command's deliveries to that command.
const commandGrace = 2 * time.Minute

func (o outputs) addFile(to *store.Effects, output api.Output, ans answer) error {
	path, err := o.filePath(output, ans.scope)
	if err != nil && output.HasGoTemplatePath() {
		// It reads nothing of the run, so no correction of the item would help.
		to.AddWarning(o.job.owner, "OutputFailed", fmt.Sprintf("%s: fill in the path of a file output: %v", o.runName(), err))
		return nil
	}
	if err != nil {
		return fmt.Errorf("path: %w", err)
	}
	d := outbox.Delivery{
		Type: api.OutputFile, Path: secret.Path(o.job.baseDir, path), AnsweredAt: o.now, Append: output.Append, Heading: output.Heading,
	}
	d.SetContent(ans.text)
	o.send(to, d.Path, d)
	return nil
}

func (o outputs) filePath(output api.Output, scope expr.Scope) (string, error) {
	def := o.job.recipe.Definition
	now := o.now.In(def.Zone())
	if output.HasGoTemplatePath() {
		return prompt.OutputPath(output.Path, def.Name, now)
	}
	scope = maps.Clone(scope)
	scope[api.VariableDate] = now.Format(time.DateOnly)
	// The name is the author's own, and may well hold a slash.
	return expr.Filler{Source: scope}.Path(agentPlaceholder.ReplaceAllLiteralString(output.Path, def.Name))
}

var agentPlaceholder = regexp.MustCompile(`\{\{\s*\.?` + api.VariableAgent + `\s*\}\}`)

// addRequest stores the request with the values of its placeholders. Its secrets are read when it is sent.
func (o outputs) addRequest(ctx context.Context, to *store.Effects, output api.Output, ans answer) error {
	d := outbox.Delivery{Type: api.OutputHTTP, Request: output.Request, Path: o.job.baseDir, Values: expr.Recording{}}
	if output.Body == nil {
		d.SetContent(ans.text)
		d.MediaType = ans.mediaType
	}
	if _, err := d.Shown(ctx, expr.Recorder{Scope: ans.scope, Recording: d.Values}); err != nil {
		return err
	}
	o.send(to, store.NewBlob(fmt.Append(nil, output.URL)).Digest()[:12], d)
	return nil
}

func (o outputs) addMessage(to *store.Effects, output api.Output, ans answer) error {
	if !o.targets.muted {
		d := outbox.Delivery{Type: api.OutputNotify, Text: ans.text, Notifier: output.Backend, Tags: o.job.recipe.Definition.Tags}
		if err := o.fillMail(&d, ans.scope); err != nil {
			return err
		}
		d.Markdown = o.sendsAgentsWords(output)
		o.send(to, output.Backend, d)
	}
	return nil
}

// sendsAgentsWords reports whether an output is sure to send what a model wrote. Other text is data, and is sent as it is.
func (o outputs) sendsAgentsWords(output api.Output) bool {
	if output.Text != "" || output.ForEach != "" || output.On == api.OnFailure {
		return false
	}
	steps := o.job.recipe.Definition.Steps
	if len(steps) == 0 {
		return true
	}
	last := steps[len(steps)-1]
	return last.Agent != "" && last.When == "" && last.ForEach == ""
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
