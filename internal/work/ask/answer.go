package ask

import (
	"encoding/json"
	"errors"

	"leather/internal/agent"
	"leather/llm"
	"leather/store"
)

// readAnswer gives the leg of a run that has succeeded its answer, and the reasons to doubt that.
func readAnswer(r store.Reader, leg *Leg) error {
	steps, err := r.Steps(leg.Run, 0)
	if err != nil {
		return err
	}
	for _, data := range steps {
		var step agent.Step
		_ = json.Unmarshal(data, &step) // An entry of another form says nothing of the answer.
		for _, warning := range step.Warnings {
			leg.Warnings = append(leg.Warnings, "step "+step.Name+": "+warning)
		}
		switch {
		case step.Kind == agent.StepWarning:
			leg.Warnings = append(leg.Warnings, step.Text)
		case step.Kind == agent.StepReply && step.Reply != nil:
			leg.CutOff = step.Reply.Finish == llm.FinishLength
		}
	}
	artifact, err := r.Artifact(leg.Artifact)
	if errors.Is(err, store.ErrNotFound) {
		leg.Warnings = append(leg.Warnings, "no artifact holds the answer; see leather logs "+leg.Run)
		return nil
	}
	if err == nil {
		leg.Answer = artifact.Content
	}
	return err
}
