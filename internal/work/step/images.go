package step

import (
	"bytes"
	"errors"
	"strings"

	"leather/internal/agent/document"
	"leather/internal/base/textx"
	"leather/internal/work/scope"
	"leather/llm"
)

// imagesQuotedIn returns the pictures of each item whose whole text is in a step's input.
// A template holds only the lines that stand for them, and a model would make up the rest.
func imagesQuotedIn(input []byte, items []scope.Item) (images []llm.Image, err error) {
	if !bytes.Contains(input, []byte(document.LabelPrefix)) {
		return nil, nil
	}
	for _, it := range items {
		d, err := it.Document()
		if _, unreadable := errors.AsType[*document.Error](err); unreadable {
			continue // So it is not quoted either.
		}
		if err != nil {
			return nil, err
		}
		text := strings.TrimSpace(d.Text)
		inJSON, _ := textx.MarshalJSON(text) // A string always encodes.
		if bytes.Contains(input, []byte(text)) || bytes.Contains(input, bytes.Trim(inJSON, "\"\n")) {
			images = append(images, d.Images...)
		}
	}
	return images, nil
}
