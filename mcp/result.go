package mcp

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"leather/internal/base/textx"
)

const maxResultBytes = 16 << 20

// render turns a result into text for a model. Binary blocks are described,
// since base64 would only fill its window.
func render(result *sdk.CallToolResult) Result {
	var parts []string
	var files []File
	hasText := false
	for _, block := range result.Content {
		if file := fileIn(block); len(file.Content) > 0 {
			files = append(files, file)
		}
		part, isText := renderBlock(block)
		if part != "" {
			parts = append(parts, part)
			hasText = hasText || isText
		}
	}
	if !hasText && result.StructuredContent != nil {
		if data, err := json.Marshal(result.StructuredContent); err == nil {
			parts = append(parts, string(data))
		}
	}
	text := strings.Join(parts, "\n")
	if len(text) > maxResultBytes {
		text = textx.Head(text, maxResultBytes) + fmt.Sprintf("\n[result cut at %d MiB]", maxResultBytes>>20)
	}
	return Result{Text: text, IsError: result.IsError, Files: files}
}

func fileIn(block sdk.Content) File {
	switch b := block.(type) {
	case *sdk.ImageContent:
		return File{MediaType: b.MIMEType, Content: b.Data}
	case *sdk.EmbeddedResource:
		if r := b.Resource; r != nil {
			return File{Name: path.Base(r.URI), MediaType: r.MIMEType, Content: r.Blob}
		}
	}
	return File{}
}

func renderBlock(block sdk.Content) (text string, isText bool) {
	binary := func(what, mimeType string, data []byte) string {
		return fmt.Sprintf("[%s: %s, %d bytes]", what, cmp.Or(mimeType, "unknown type"), len(data))
	}
	switch b := block.(type) {
	case *sdk.TextContent:
		return b.Text, true
	case *sdk.ImageContent:
		return binary("image", b.MIMEType, b.Data), false
	case *sdk.AudioContent:
		return binary("audio", b.MIMEType, b.Data), false
	case *sdk.ResourceLink:
		return fmt.Sprintf("[resource %s: %s]", b.URI, cmp.Or(b.Description, b.Name)), false
	case *sdk.EmbeddedResource:
		if r := b.Resource; r != nil && len(r.Blob) > 0 {
			return binary("resource "+r.URI, r.MIMEType, r.Blob), false
		} else if r != nil {
			return r.Text, true
		}
	}
	return "[content of an unknown kind]", false
}
