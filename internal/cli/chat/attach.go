package chat

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	"leather/internal/agent/document"
	"leather/internal/base/fsx"
	"leather/internal/base/secret"
)

// Attachment is a file that goes with a message, and what a model reads of it. A server needs only the file.
type Attachment struct {
	File     document.File
	Document *document.Document
}

// Attach reads and converts the files that go with a message.
func Attach(ctx context.Context, paths ...string) (attached []Attachment, err error) {
	for _, path := range paths {
		content, err := readFile(path)
		if err != nil {
			return nil, err
		}
		file := document.File{Name: filepath.Base(path), Content: content}
		d, err := document.Convert(ctx, file)
		if err != nil {
			return nil, err
		}
		attached = append(attached, Attachment{file, d})
	}
	return attached, nil
}

// ReadFiles returns the documents of [Attach].
func ReadFiles(ctx context.Context, paths ...string) ([]*document.Document, error) {
	attached, err := Attach(ctx, paths...)
	return documentsOf(attached), err
}

func documentsOf(attached []Attachment) (documents []*document.Document) {
	for _, a := range attached {
		if a.Document != nil {
			documents = append(documents, a.Document)
		}
	}
	return documents
}

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fsx.Read(file, path, document.MaxBytes>>20)
}

// attach adds a file to the next message. A terminal quotes the path of a file that is dropped on it, or escapes its spaces.
func (s *Session) attach(ctx context.Context, typed string) {
	path := strings.ReplaceAll(strings.Trim(strings.TrimSpace(typed), `"'`), `\ `, " ")
	if path == "" {
		s.View.Note("error: /attach takes the path of a file")
		return
	}
	attached, err := Attach(ctx, secret.Path(s.WorkDir, path))
	if err != nil {
		s.View.Note("error: %v", err)
		return
	}
	s.Attached = append(s.Attached, attached...)
	s.View.Note("%s goes with your next message", filepath.Base(path))
}
