// Package derive gives a stored hide's document. A hide is converted once, when something first needs its text,
// and the document is kept with it, so that every attempt and every replay reads the same.
package derive

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"leather/internal/agent/document"
	"leather/store"
)

// File returns a hide as it came.
func File(in store.Input) document.File {
	return document.File{Name: in.FileName, MediaType: in.MediaType, Content: in.Content}
}

// A Converter gives the document of a hide. If the fault is the hide's, its error is a [*document.Error].
type Converter func(store.Input) (*document.Document, error)

// Keeping returns a converter that stores each new document. Plain text is not worth a second copy.
func Keeping(ctx context.Context, st *store.Store) Converter {
	return func(in store.Input) (*document.Document, error) {
		d, fresh, err := read(st.Read(ctx), in)
		if !fresh {
			return d, err
		}
		data, _ := json.Marshal(d) // Strings and bytes always encode.
		if err := st.KeepDocument(ctx, in.ID, store.NewBlob(data)); err != nil {
			return nil, fmt.Errorf("store the document of hide/%s: %w", in.ID, err)
		}
		return d, nil
	}
}

// Reading returns a converter for a caller that may not write.
func Reading(r store.Reader) Converter {
	return func(in store.Input) (*document.Document, error) {
		d, _, err := read(r, in)
		return d, err
	}
}

// read also reports whether the document has just been converted, and is worth keeping.
func read(r store.Reader, in store.Input) (d *document.Document, fresh bool, err error) {
	if document.IsPlainText(File(in)) {
		d, err = document.Convert(r.Context(), File(in))
		return d, false, err
	}
	data, err := r.Document(in.ID)
	if errors.Is(err, store.ErrNotFound) {
		d, err = document.Convert(r.Context(), File(in))
		return d, err == nil, err
	}
	if err != nil {
		return nil, false, err
	}
	err = json.Unmarshal(data, &d)
	return d, false, err
}
