package llm

import (
	"context"
	"strings"

	"leather/internal/base/textx"
)

const (
	echoBanner   = "This is the echo provider: no model was called."
	maxEchoBytes = 1000
)

// pageFrame matches the header of a page with the line of guidance under it, and its footer.
var pageFrame = textx.LazyRegexp(`(?m)^\[HIDE id=.*\]\n.*\n?|^\[END page \d+/\d+\]$\n?`)

// echo answers with the last user message, so that a workspace runs without a model.
type echo struct{}

func (echo) Complete(ctx context.Context, req Request) (*Reply, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	var text string
	for _, m := range req.Messages {
		if m.Role == User {
			text = m.Content
		}
	}
	text = textx.Excerpt(strings.TrimSpace(pageFrame().ReplaceAllString(text, "")), maxEchoBytes)
	content := strings.TrimSpace(echoBanner + "\n" + text)
	return &Reply{Message: Message{Role: Assistant, Content: content}, Finish: FinishStop}, nil
}
