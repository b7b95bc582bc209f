package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
)

// The widths of a step's result and of a remembered value in a table.
const describedResultCells, describedValueCells = 80, 160

// steps shows how far each step of a run has got.
func (d *description) steps(ctx context.Context, run *api.Run) {
	steps, err := d.client.Steps(ctx, run.Ref())
	d.err = errors.Join(d.err, err)
	table := output.NewTable("STEP", "ACTION", "STATE", "TOOK", "RUN", "RESULT")
	for _, s := range steps {
		name, took := s.Name, ""
		if s.Folded > 0 {
			name = fmt.Sprintf("%s[+%d]", s.Name, s.Folded)
		}
		if s.Duration > 0 {
			took = latency(s.Duration)
		}
		table.Add(name, s.Action, string(s.State), took, s.Run, startOf(cmp.Or(s.Error, s.Result), describedResultCells))
	}
	d.section("Steps", table.String())
}

// state shows what a Curing or a Lifecycle remembers.
func (d *description) state(ctx context.Context, owner api.Ref) {
	state, err := d.client.State(ctx, owner, describedRecords)
	d.err = errors.Join(d.err, err)
	if state.Total == 0 {
		return
	}
	table := output.NewTable("KEY", "UPDATED", "VALUE")
	for _, k := range state.Keys {
		table.Add(k.Key, output.Ago(k.UpdatedAt), startOf(string(k.Value), describedValueCells))
	}
	count := output.Count(state.Total, "key")
	if len(state.Keys) < state.Total {
		count = fmt.Sprintf("the newest %d of %s", len(state.Keys), count)
	}
	d.section("State ("+count+")", table.String())
}

// startOf returns as much of a text as fits a cell.
func startOf(text string, cells int) string {
	words := strings.Fields(textx.Head(text, describedBytes))
	return console.Fit(console.OneLine(strings.Join(words, " ")), cells)
}
