package scope

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"leather/api"
	"leather/internal/agent/document"
	"leather/internal/work/derive"
	"leather/internal/work/retry"
	"leather/store"
)

// ErrHideMissing means that an item's input has been deleted.
var ErrHideMissing = errors.New("hide missing")

// Stored returns an item whose hide is read from the store. known are the inputs that have been read already.
func Stored(r store.Reader, convert derive.Converter, it api.Item, known ...store.Input) Item {
	if it.Hide == "" {
		return InMemory(it, nil, it.Payload)
	}
	hide := func() (*api.Hide, error) {
		hide, err := r.Hide(it.Hide)
		return hide, whyUnread(it.Hide, err)
	}
	input := sync.OnceValues(func() (store.Input, error) { return ReadInput(r, it.Hide, known) })
	content := func() ([]byte, error) {
		in, err := input()
		return in.Content, err
	}
	derived := func() (*document.Document, error) {
		in, err := input()
		if err != nil {
			return nil, err
		}
		return convert(in)
	}
	return Item{Item: it, Hide: sync.OnceValues(hide), Content: content, Document: sync.OnceValues(derived)}
}

// InMemory returns an item that is not stored, or not yet. hide may be nil.
func InMemory(it api.Item, hide *api.Hide, content []byte) Item {
	return Item{
		Item:    it,
		Hide:    func() (*api.Hide, error) { return hide, nil },
		Content: func() ([]byte, error) { return content, nil },
		Document: sync.OnceValues(func() (*document.Document, error) {
			return document.Convert(context.Background(), fileOf(hide, content)) // It has its own limit on time.
		}),
	}
}

// ReadInput returns a hide with its content, from known if it is among them.
func ReadInput(r store.Reader, id string, known []store.Input) (store.Input, error) {
	if i := slices.IndexFunc(known, func(in store.Input) bool { return in.ID == id }); i >= 0 {
		return known[i], nil
	}
	in, err := r.Input(id)
	return in, whyUnread(id, err)
}

func whyUnread(id string, err error) error {
	if errors.Is(err, store.ErrNotFound) {
		return retry.Permanent(fmt.Errorf("%w: %s has been deleted", ErrHideMissing, id))
	}
	return err
}
