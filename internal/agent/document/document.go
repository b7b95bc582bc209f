// Package document derives what a model reads from the bytes of a file: its text, its images and its fields.
//
// [Convert] serves every way in. It decodes plain text on the spot, and leaves all other formats to a
// copy of this process with limits on time and memory, so that no file can crash or stall a server.
package document

import (
	"context"

	"leather/llm"
)

// File is a document as it came.
type File struct {
	// Name is the file's, without a directory. It may be empty.
	Name string `json:"name,omitempty"`
	// MediaType is what the sender has declared, if anything. Its charset parameter names the encoding of a text.
	MediaType string `json:"mediaType,omitempty"`
	Content   []byte `json:"content,omitempty"`
	// URL is what the links of a web page are relative to.
	URL string `json:"url,omitempty"`
}

// Document is what a model reads of a [File]. Its JSON form is stored.
type Document struct {
	Name string `json:"name,omitempty"`
	// MediaType is what the file has turned out to be, without parameters.
	MediaType string `json:"mediaType,omitempty"`
	// Text is UTF-8. It has a line in the place of each image.
	Text   string      `json:"text,omitempty"`
	Images []llm.Image `json:"images,omitempty"`
	// Fields are a mail's headers, as [Fields] returns them.
	Fields map[string]string `json:"fields,omitempty"`
	// Warnings say what was guessed or left out.
	Warnings []string `json:"warnings,omitempty"`
}

// Convert derives a file's document. If the fault is the file's, the error is an [*Error].
func Convert(ctx context.Context, f File) (*Document, error) {
	if len(f.Content) > MaxBytes {
		return nil, f.errorf(TooLarge, "is larger than the limit of %d MiB", MaxBytes>>20)
	}
	if format := formatOf(TypeOf(f)); format == plainText || format == unsupported {
		return new(reader).convert(f)
	}
	return convertApart(ctx, f, maxDuration, maxMemoryBytes)
}
