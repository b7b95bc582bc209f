package step

import (
	"errors"
	"fmt"
	"slices"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/document"
	"leather/internal/base/secret"
	"leather/internal/work/pipeline"
	"leather/store"
)

// Detail is all that a step, or an element of its forEach, has read and returned.
type Detail struct {
	// Input is what its agent read, or its program if the step has no input of its own. [Summary] has that of any other.
	Input *Content `json:"input,omitempty"`
	// ReadsItem is set in the place of Input if that is the run's own item.
	ReadsItem bool     `json:"readsItem,omitempty"`
	Result    *Content `json:"result,omitempty"`
}

// Content is a text, or else a file's bytes.
type Content struct {
	MediaType string `json:"mediaType"`
	Text      string `json:"text,omitempty"`
	Data      []byte `json:"data,omitempty"`
}

func contentOf(data pipeline.Data) *Content {
	mediaType := document.TypeOf(document.File{MediaType: data.MediaType, Content: data.Content})
	if pipeline.IsText(data.Content) {
		return &Content{MediaType: mediaType, Text: string(data.Content)}
	}
	return &Content{MediaType: mediaType, Data: data.Content}
}

// Inspect returns the detail of a step or an element, such as notes[2], that the run's journal tells of.
func Inspect(r store.Reader, run *api.Run, id string) (Detail, error) {
	journal, err := readJournal(r, run.Name)
	if err != nil {
		return Detail{}, err
	}
	entries := slices.DeleteFunc(journal, func(entry agent.Step) bool { return entry.Name != id || entry.Action == "" })
	if len(entries) == 0 {
		return Detail{}, fmt.Errorf("step %q of run/%s: %w", id, run.Name, store.ErrNotFound)
	}
	var detail Detail
	last := entries[len(entries)-1].Shown()
	if last.Kind == agent.StepDone && last.Error == "" {
		detail.Result = contentOf(pipeline.ResultOf(last))
	}
	began := slices.ContainsFunc(entries, func(entry agent.Step) bool { return entry.Kind == agent.StepBegin })
	if !began || last.Action != api.ActionAgent && last.Action != api.ActionRun {
		return detail, nil
	}
	err = detail.findInput(r, run, id)
	return detail, err
}

// findInput works out what a call read, as no journal holds that. It finds none if what it was made from has expired.
func (d *Detail) findInput(r store.Reader, run *api.Run, id string) error {
	past, err := ReadPast(r, run)
	if errors.Is(err, store.ErrUnavailable) {
		return err
	}
	if err != nil {
		return nil //nolint:nilerr // The result is still worth showing.
	}
	call := pipeline.CallOf(r.Context(), past.run(run), id)
	if call == nil || call.Step.Input != "" && call.Step.Action() == api.ActionRun {
		return nil
	}
	if call.ReadsItem {
		d.ReadsItem = true
		return nil
	}
	if input, err := call.Input(); err == nil {
		d.Input = contentOf(input)
		d.Input.Text = secret.MaskFields(d.Input.Text)
	}
	return nil
}
