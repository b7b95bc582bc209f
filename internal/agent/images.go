package agent

import (
	"fmt"
	"math"
	"slices"

	"leather/internal/agent/paging"
	"leather/llm"
)

// maxImagesAtOnce is the most pictures in one prompt or result, whatever the window. Hosted models refuse many more.
const maxImagesAtOnce = 20

// imageBytes returns the size of a text that would cost as much as the pictures.
func imageBytes(images []llm.Image) int { return llm.ImageTokens(images) * bytesPerToken }

// checkInputs passes on what was doubtful when the inputs were converted, and fails if one needs a model that can see.
func (r *run) checkInputs() error {
	for _, in := range r.task.Inputs {
		r.checkRedacted("the input", in.Content)
		for _, warning := range in.Warnings {
			r.warn(warning)
		}
		if !r.server.NoImages || len(in.Images) == 0 {
			continue
		}
		if err := llm.CheckOptional(in.Images, r.def.ModelRef); err != nil {
			return err
		}
		r.warn(fmt.Sprintf("model %q cannot see, so it has read the text without its pictures, such as %s",
			r.def.ModelRef, in.Images[0].Label))
	}
	return nil
}

// visible returns the text and the pictures that the model gets of an input.
func (r *run) visible(in Input) ([]byte, []llm.Image) {
	if !r.server.NoImages || len(in.Images) == 0 {
		return in.Content, in.Images
	}
	return []byte(llm.Message{Content: string(in.Content), Images: in.Images}.Unseen().Content), nil
}

// images returns the inputs' pictures that no note stands for.
func (rd *inputState) images() (images []llm.Image) {
	for _, in := range rd.inputs {
		images = append(images, in.images...)
	}
	return images
}

// firstWithImages returns the input that has the first of those pictures, or nil.
func (rd *inputState) firstWithImages() *input {
	if i := slices.IndexFunc(rd.inputs, func(in *input) bool { return len(in.images) > 0 }); i >= 0 {
		return rd.inputs[i]
	}
	return nil
}

// takeImageNote replaces an input's next picture with the model's notes on it.
func (r *run) takeImageNote(in *input) error {
	image := in.images[0]
	subject := image.Label + " of " + in.ID()
	n := &r.inputState.notes
	for retried := false; ; retried = true {
		step, err := r.askForNotes(subject, in.heading+"The page is the picture "+image.Label+".", image)
		if err != nil {
			return err
		}
		if step.Kind == StepOverflow {
			return r.tooLarge(step)
		}
		note := noteIn(step.Reply)
		cutOff := step.Reply.Finish == llm.FinishLength
		// A picture cannot be cut in two, so notes that were cut off get all the room there is.
		cramped := cutOff && !n.thinks && r.noteTokens() < r.window.reserve
		switch {
		case !retried && (note == "" || cramped):
			n.thinks = n.thinks || cutOff
			continue
		case note == "":
			return terminalf("the model wrote no notes on %s (finish reason %s)", subject, step.Reply.Finish)
		case cutOff:
			r.warn("the model's notes on a picture were cut off; raise completionReserve if they need more room")
			note += "\n" + notesCutOff
		}
		in.notes = append(in.notes, fmt.Sprintf("Notes on %s:\n%s", image.Label, note))
		in.images = in.images[1:]
		return nil
	}
}

// withImages adds as many of a tool's pictures to its result as fit in limit bytes, and at least one.
// The model takes notes on the rest before its answer counts.
func (r *run) withImages(result llm.Message, tool string, images []llm.Image, limit int) llm.Message {
	result.Images = images
	if r.server.NoImages {
		return result.Unseen()
	}
	shown := min(len(images), maxImagesAtOnce)
	for shown > 1 && len(result.Content)+imageBytes(images[:shown]) > limit {
		shown--
	}
	if shown == len(images) {
		return result
	}
	result.Images = images[:shown]
	result.Content = paragraphs(result.Content, fmt.Sprintf("(%d more pictures will be shown to you later.)", len(images)-shown))
	rest := newPagedText(paging.New(tool, tool, nil, math.MaxInt))
	rest.readPages = rest.Pages()
	r.paged.unread = append(r.paged.unread, &input{pagedText: rest, images: images[shown:]})
	return result
}
