// Package document derives what a model reads from the bytes of a file: its text, its images and its fields.
//
// [Convert] serves every way in. It decodes plain text on the spot, and leaves all other formats to a
// copy of this process with limits on time and memory, so that no file can crash or stall a server.
package document

import (
	"context"
	"fmt"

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
	return convert(f)
}

// convert does the work of [Convert] in this process.
func convert(f File) (*Document, error) {
	d := &Document{Name: f.Name, MediaType: TypeOf(f)}
	var err error
	switch formatOf(d.MediaType) {
	case plainText:
		d.Text, err = d.decode(f)
	case webPage:
		err = d.readHTML(f)
	default:
		err = f.errorf(Unsupported, "is %s, which no model can read; convert it in a run step first, "+
			"such as with pandoc or a speech recogniser", d.MediaType)
	}
	if err != nil {
		return nil, err
	}
	return d, nil
}

func (d *Document) warnf(format string, args ...any) {
	d.Warnings = append(d.Warnings, fmt.Sprintf(format, args...))
}
