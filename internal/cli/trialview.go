package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/work"
	"leather/internal/work/pipeline"
)

// shownBytes is how much of a result is shown without --verbose. What would be sent is always shown whole.
const shownBytes = 1000

// trialView tells on stderr what a pipeline does, as it does it.
type trialView struct {
	streams *output.Streams
	secrets *secret.Resolver
	whole   bool

	mu      sync.Mutex
	outcome trialOutcome
	// noResult says that the last step to end has a result that is not known.
	noResult bool
}

// trialOutcome is what run -o json prints of a pipeline.
type trialOutcome struct {
	outcome
	Steps  []stepOutcome `json:"steps"`
	Unsent []work.Unsent `json:"unsent"`
}

type stepOutcome struct {
	Name   string `json:"name"`
	Action string `json:"action"`
	// Status is done, skipped, failed or unknown.
	Status string `json:"status"`
	Result string `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	Run    string `json:"run,omitempty"`
}

func (v *trialView) print(who, what, text string) {
	line := console.OneLine(who+": "+what) + "\n"
	if strings.TrimSpace(text) != "" {
		line += strings.ReplaceAll(output.Indent(text, "    "), "\n    \n", "\n\n") + "\n"
	}
	fmt.Fprint(v.streams.ErrOut, v.secrets.Scrub(line))
}

func (v *trialView) excerpt(text string) string {
	if v.whole {
		return text
	}
	return textx.Excerpt(text, shownBytes)
}

func (v *trialView) step(entry agent.Step) {
	v.mu.Lock()
	defer v.mu.Unlock()
	who := "step " + entry.Name
	ended := stepOutcome{Name: entry.Name, Action: entry.Action, Result: entry.Text, Error: entry.Error, Run: entry.Run}
	switch {
	case entry.Kind == agent.StepBegin:
		var plan pipeline.Plan
		if json.Unmarshal([]byte(entry.Text), &plan) == nil { // The journal cuts a long one.
			entry.Text = plan.Text()
		}
		v.print(who, "starts", v.excerpt(entry.Text))
		return
	case entry.Kind == agent.StepWait:
		v.print(who, entry.Error, "")
		return
	case entry.Kind == agent.StepFailed:
		ended.Status = "failed"
		v.print(who, "failed", "")
	case entry.Kind == agent.StepSkipped && entry.Error == "":
		ended.Status = "skipped"
		v.print(who, "skipped, as its when is false", "")
	case entry.Kind == agent.StepSkipped:
		ended.Status, v.noResult = "unknown", true
		v.print(who, "has no result: "+entry.Error+stubHint(entry), "")
	case entry.Error != "":
		ended.Status, v.noResult = "failed", false
		v.print(who, "failed, and the run goes on: "+entry.Error, "")
	default:
		ended.Status, v.noResult = "done", false
		v.printResult(who, entry)
	}
	v.outcome.Steps = append(v.outcome.Steps, ended)
}

func stubHint(entry agent.Step) string {
	if entry.Error != pipeline.NotSent {
		return ""
	}
	label, _, _ := strings.Cut(entry.Name, "[")
	return "; to give it one, add --stub " + label + "=TEXT"
}

func (v *trialView) printResult(who string, entry agent.Step) {
	what := "done in " + entry.Duration.Std().Round(time.Millisecond).String()
	if len(entry.Warnings) > 0 {
		what = strings.Join(entry.Warnings, "; ")
	}
	if entry.Data != nil {
		entry.Text = fmt.Sprintf("(%d bytes that are not text)", len(entry.Data))
	}
	v.print(who, what, v.excerpt(entry.Text))
}

func (v *trialView) unsent(u work.Unsent) {
	v.mu.Lock()
	defer v.mu.Unlock()
	u.Text, u.Note = v.secrets.Scrub(u.Text), v.secrets.Scrub(u.Note)
	v.outcome.Unsent = append(v.outcome.Unsent, u)
	who, what := "output "+u.Output, "would send"
	switch {
	case u.Step != "":
		who = "step " + u.Step
	case u.Agent != "":
		who, what = "agent "+u.Agent, "would call"
	case u.Output == api.OutputRemember:
		who, what = u.Output, "would store"
	case u.Output == api.OutputFile, u.Output == api.OutputArtifact:
		what = "would write"
	}
	switch {
	case u.Text == "":
		what = u.Note
	case u.Note != "":
		what += " (" + u.Note + ")"
	}
	v.print(who, what, u.Text)
}

// end prints what a run came to, and returns its error. The view is then ready for another run.
func (v *trialView) end(format string, report work.Report, failure error) error {
	o, noResult := v.outcome, v.noResult
	v.outcome, v.noResult = trialOutcome{}, false
	switch {
	case format == "json" && report.Run != nil:
	case failure != nil:
		return failure
	case noResult || report.Result.Output == "":
		return nil
	default:
		return v.streams.PrintAnswer(report.Result.Output)
	}
	o.outcome = outcomeOf(v.secrets, report, failure)
	o.Steps, o.Unsent = append([]stepOutcome{}, o.Steps...), append([]work.Unsent{}, o.Unsent...)
	printErr := v.streams.PrintJSONLine(o)
	return cmp.Or(failure, printErr)
}
