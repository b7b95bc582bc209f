package llm

import (
	"errors"
	"fmt"
	"slices"

	"leather/internal/base/textx"
)

// Image is a picture in a message. Its JSON form is stored.
type Image struct {
	// Label says which picture it is. The model is shown it ahead of the picture.
	Label string `json:"label,omitempty"`
	// MediaType is image/jpeg or image/png, which every server that can see takes.
	MediaType string `json:"mediaType"`
	Data      []byte `json:"data"`
	Width     int    `json:"width"`
	Height    int    `json:"height"`
	// Optional says that a model that cannot see may go without it.
	Optional bool `json:"optional,omitempty"`
}

// Tokens estimates what the picture takes of a window. Models count by its area, or the same for any picture.
func (i Image) Tokens() int {
	const pixelsPerToken, leastTokens = 750, 256
	return max(i.Width*i.Height/pixelsPerToken, leastTokens)
}

// ImageTokens estimates what pictures take of a window together.
func ImageTokens(images []Image) (tokens int) {
	for _, image := range images {
		tokens += image.Tokens()
	}
	return tokens
}

// BlindError says that a request has a picture, and its model cannot see. No other attempt would do better.
type BlindError struct {
	// Model is the name of the Model, and Image is the picture's label.
	Model, Image string
}

func (e *BlindError) Error() string {
	return fmt.Sprintf("model %q cannot see, and the input has a picture, %s; choose a Model that can, "+
		"or turn the picture into text in a run step. If it can see, set vision: true on the Model", e.Model, e.Image)
}

var noVision = textx.LazyRegexp(`(?i)(image|vision|multi-?modal)[\w ]{0,20} (is |are )?(not|only) (supported|enabled|allowed)|` +
	`not support[\w' ]{0,12}(image|vision|multi-?modal)|not a multi-?modal|no endpoints found that support image|` +
	`required for image input|unknown variant .image_url|content.{0,3} must be a string`)

// RefusesImages reports whether an error is a server's word that its model cannot see.
func RefusesImages(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && !r.unreadable && noVision().MatchString(r.Message)
}

// HasImages reports whether any message has a picture.
func (r Request) HasImages() bool {
	return slices.ContainsFunc(r.Messages, func(m Message) bool { return len(m.Images) > 0 })
}

// Unseen returns the message with words in the place of its pictures.
func (m Message) Unseen() Message {
	for _, image := range m.Images {
		m.Content = paragraphs(m.Content, image.Label+" is left out, as this model cannot see.")
	}
	m.Images = nil
	return m
}

// ForBlind returns the request without its pictures, or a [*BlindError] if the named Model needs to see one.
func (r Request) ForBlind(model string) (Request, error) {
	r.Messages = slices.Clone(r.Messages)
	for i, m := range r.Messages {
		if err := CheckOptional(m.Images, model); err != nil {
			return r, err
		}
		r.Messages[i] = m.Unseen()
	}
	return r, nil
}

// CheckOptional returns a [*BlindError] for the named Model, unless it may go without all of the pictures.
func CheckOptional(images []Image, model string) error {
	for _, image := range images {
		if !image.Optional {
			return &BlindError{Model: model, Image: image.Label}
		}
	}
	return nil
}

// imagesAfterResults moves the pictures of tool results to a message from the user, since most servers take none in a result.
func imagesAfterResults(messages []Message) []Message {
	out := make([]Message, 0, len(messages))
	var images []Image
	for i, m := range messages {
		if isResult(m) {
			images = append(images, m.Images...)
			m.Images = nil
		}
		out = append(out, m)
		lastResult := i+1 == len(messages) || !isResult(messages[i+1])
		if lastResult && len(images) > 0 {
			out = append(out, Message{Role: User, Content: "These are the pictures that the tools returned.", Images: images})
			images = nil
		}
	}
	return out
}
