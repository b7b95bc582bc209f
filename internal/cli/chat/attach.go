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

// ReadFiles converts the files that go with a message.
func ReadFiles(ctx context.Context, paths ...string) (documents []*document.Document, err error) {
	for _, path := range paths {
		content, err := readFile(path)
		if err != nil {
			return nil, err
		}
		d, err := document.Convert(ctx, document.File{Name: filepath.Base(path), Content: content})
		if err != nil {
			return nil, err
		}
		documents = append(documents, d)
	}
	return documents, nil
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
	documents, err := ReadFiles(ctx, secret.Path(s.Assistant.Settings.WorkDir, path))
	if err != nil {
		s.View.Note("error: %v", err)
		return
	}
	s.Attached = append(s.Attached, documents...)
	s.View.Note("%s goes with your next message", filepath.Base(path))
}
