package step

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/textx"
	"leather/internal/work/pipeline"
	"leather/store"
)

const (
	// summarizedElements is how many elements of a list are shown for being the first, and how many more for being amiss.
	summarizedElements = 10
	summarizedBytes    = 8 << 10
)

// The states that a step can have besides the phases of a run.
const (
	NotStarted api.Phase = "NotStarted"
	Skipped    api.Phase = "Skipped"
)

// Summary is how far a step, or an element of its forEach, has got.
type Summary struct {
	Name     string       `json:"name"`
	Action   string       `json:"action"`
	State    api.Phase    `json:"state"`
	Duration api.Duration `json:"duration,omitempty"`
	// Run is the latest of its agent.
	Run string `json:"run,omitempty"`
	// Input is what it ran or sent. It and Result are cut if they are long.
	Input  string `json:"input,omitempty"`
	Result string `json:"result,omitempty"`
	Error  string `json:"error,omitempty"`
	// Folded is set if the row stands for that many further elements of the step, which have this state.
	Folded int `json:"folded,omitempty"`
}

// Summarize returns the steps of a run in their order. The run of an agent has none.
func Summarize(r store.Reader, run *api.Run) ([]*Summary, error) {
	rows := []*Summary{}
	if run.Agent != "" {
		return rows, nil
	}
	recipe, err := ReadRecipe(r, run.Name)
	if err != nil {
		return nil, err
	}
	calls, err := readCalls(r, run)
	if err != nil {
		return nil, err
	}
	for i, step := range slices.Backward(recipe.Definition.Steps) {
		label := step.Label(i)
		own := fold(label, calls[label])
		passed := run.Phase == api.Succeeded || len(rows) > 0 && rows[0].State != NotStarted
		switch {
		case len(own) > 0:
		case passed && step.ForEach != "":
			own = []*Summary{{Name: label, State: api.Succeeded, Result: "[]"}} // An empty list leaves no entry.
		default:
			own = []*Summary{{Name: label, State: NotStarted}}
		}
		for _, row := range own {
			row.Action = step.Action()
		}
		rows = append(own, rows...)
	}
	return rows, findRuns(r, run, rows)
}

// readCalls returns the steps and elements that a run has come to, by the label of their step.
func readCalls(r store.Reader, run *api.Run) (map[string][]*Summary, error) {
	past, err := readJournal(r, run.Name)
	if err != nil {
		return nil, err
	}
	for i, entry := range past {
		past[i] = entry.Shown()
	}
	pending, err := r.Approvals(store.ApprovalFilter{Run: run.Name, State: api.ApprovalPending})
	if err != nil {
		return nil, err
	}
	byLabel, byID := map[string][]*Summary{}, map[string]*Summary{}
	rowOf := func(id string) *Summary {
		if byID[id] == nil {
			label, _, _ := strings.Cut(id, "[")
			byID[id] = &Summary{Name: id}
			byLabel[label] = append(byLabel[label], byID[id])
		}
		return byID[id]
	}
	for _, entry := range past {
		rowOf(entry.Name).add(entry, run.Phase)
	}
	for _, approval := range pending {
		if id, isStep := strings.CutPrefix(approval.Tool, api.StepPrefix); isStep {
			*rowOf(id) = Summary{Name: id, State: api.Parked, Input: textx.Excerpt(string(approval.Arguments), summarizedBytes)}
		}
	}
	return byLabel, nil
}

// add takes the next entry of the call. One that has not ended is in the phase of its run.
func (s *Summary) add(entry agent.Step, phase api.Phase) {
	s.Error = entry.Error
	switch entry.Kind {
	case agent.StepBegin:
		s.State, s.Input = phase, cmp.Or(entry.Text, s.Input)
	case agent.StepWait:
		s.State = api.Waiting
		if phase.Final() {
			s.State = phase
		}
	case agent.StepSkipped:
		s.State = Skipped
	case agent.StepFailed:
		s.State = api.Failed
	case agent.StepDone:
		s.State, s.Duration, s.Run = api.Succeeded, entry.Duration, entry.Run
		switch {
		case entry.Error != "":
			s.State = api.Failed
		case entry.Data != nil:
			s.Result = fmt.Sprintf("(%d bytes that are not text)", len(entry.Data))
		default:
			s.Result = textx.Excerpt(entry.Text, summarizedBytes)
		}
	}
}

// fold returns the first elements of a step, the first that are amiss or at work, and a row for each state of the others.
func fold(label string, elements []*Summary) (shown []*Summary) {
	// The names differ only in a number, so the shorter is the earlier.
	slices.SortFunc(elements, func(a, b *Summary) int { return cmp.Or(len(a.Name)-len(b.Name), cmp.Compare(a.Name, b.Name)) })
	var folds []*Summary
	for _, element := range elements {
		ordinary := element.State == api.Succeeded || element.State == Skipped
		if len(shown) < summarizedElements || !ordinary && len(shown) < 2*summarizedElements {
			shown = append(shown, element)
			continue
		}
		i := slices.IndexFunc(folds, func(f *Summary) bool { return f.State == element.State })
		if i < 0 {
			i, folds = len(folds), append(folds, &Summary{Name: label, State: element.State})
		}
		folds[i].Folded++
		folds[i].Duration += element.Duration
	}
	return append(shown, folds...)
}

// findRuns names the runs of the agent steps that have no answer, as the journal does not.
func findRuns(r store.Reader, parent *api.Run, rows []*Summary) error {
	for _, row := range rows {
		if row.Action != api.ActionAgent || row.Run != "" || row.Folded > 0 {
			continue
		}
		runs, err := runsOf(r, pipeline.Key(parent.Name, row.Name))
		if err != nil {
			return err
		}
		if len(runs) > 0 {
			row.Run = runs[len(runs)-1].Name
		}
	}
	return nil
}
