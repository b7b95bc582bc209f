// Package testagent is the mock model and the output of test-agent, classic leather's way to try an agent's turns.
package testagent

import (
	"context"
	"fmt"
	"io"

	"leather/internal/work"
	"leather/llm"
)

// Model answers every turn with the same text.
type Model struct{ Response string }

// Complete implements [llm.Client].
func (m Model) Complete(context.Context, llm.Request) (*llm.Reply, error) {
	return &llm.Reply{Message: llm.Message{Role: llm.Assistant, Content: m.Response}, Finish: llm.FinishStop}, nil
}

// WriteReport prints the turns of a run, and how it ended. err is the run's, and tokens its usage as text.
func WriteReport(w io.Writer, report work.Report, err error, tokens string) {
	for i, turn := range report.Result.Turns {
		fmt.Fprintf(w, "\n[turn %d]\nuser: %s\nassistant: %s\n", i+1, turn.Prompt, turn.Response)
	}
	status := "success"
	if err != nil {
		status = "error"
	}
	fmt.Fprintf(w, "\nstatus: %s\ntokens: %s\nduration: %dms\n", status, tokens, report.Elapsed.Milliseconds())
}
