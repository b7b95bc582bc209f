package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"leather/internal/agent/document"
	"leather/llm"
	"leather/mcp"
)

type imagesKey struct{}

// CollectImages returns a context in which a call adds the pictures of its result to images.
func CollectImages(ctx context.Context, images *[]llm.Image) context.Context {
	return context.WithValue(ctx, imagesKey{}, images)
}

// ShowImages makes pictures part of a call's result. A model that cannot see is told that they are left out.
func ShowImages(ctx context.Context, images ...llm.Image) {
	collected, ok := ctx.Value(imagesKey{}).(*[]llm.Image)
	if !ok {
		return
	}
	for _, image := range images {
		image.Optional = true
		*collected = append(*collected, image)
	}
}

// WithWarnings returns the text of a document for a tool's result, followed by what is doubtful about it.
func WithWarnings(text string, d *document.Document) string {
	for _, warning := range d.Warnings {
		text += "\n[" + warning + "]"
	}
	return text
}

// readResult returns the text of an MCP result, followed by that of each file in it.
// The call has been made, so a file that cannot be read does not fail it.
func readResult(ctx context.Context, result mcp.Result) string {
	parts := []string{result.Text}
	for _, file := range result.Files {
		d, err := document.Convert(ctx, document.File{Name: file.Name, MediaType: file.MediaType, Content: file.Content})
		fault, _ := errors.AsType[*document.Error](err)
		switch {
		case err == nil:
			ShowImages(ctx, d.Images...)
			parts = append(parts, WithWarnings(d.Text, d))
		case fault == nil || fault.Reason != document.Unsupported:
			parts = append(parts, fmt.Sprintf("[not read: %v]", err))
		}
	}
	return strings.Join(parts, "\n")
}
