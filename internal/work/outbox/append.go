package outbox

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"

	"leather/store"
)

// appendMark is where the latest delivery to a file begins, so that one which a crash has cut off is not added twice.
type appendMark struct {
	Delivery string `json:"delivery"`
	Offset   int64  `json:"offset"`
}

// appendAnswer adds a delivery's text to its file as whole lines, once.
func (s *sender) appendAnswer(ctx context.Context, d Delivery, id string) (err error) {
	if err := os.MkdirAll(filepath.Dir(d.Path), 0o700); err != nil {
		return err
	}
	f, err := os.OpenFile(d.Path, os.O_RDWR|os.O_CREATE|os.O_APPEND|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	info, err := f.Stat()
	if err != nil {
		return err
	}
	start, err := s.noteStart(ctx, d, appendMark{Delivery: id, Offset: info.Size()})
	if err != nil {
		return err
	}
	text := lines(f, d, start)
	if start < info.Size() {
		written := readAt(f, start, len(text))
		if strings.HasPrefix(text, written) {
			text = text[len(written):]
		} else {
			text = lines(f, d, info.Size()) // Someone else has written there.
		}
	}
	_, err = f.WriteString(text)
	return err
}

// noteStart returns where a delivery began, which is at mark unless it has been tried before.
func (s *sender) noteStart(ctx context.Context, d Delivery, mark appendMark) (offset int64, err error) {
	key := "append/" + d.Node + ":" + d.Path
	err = store.UpdateMark(ctx, s.store, key, func(_ store.Reader, stored *appendMark) (store.Effects, error) {
		if stored.Delivery != mark.Delivery || stored.Offset > mark.Offset {
			*stored = mark
		}
		offset = stored.Offset
		return store.Effects{}, nil
	})
	return offset, err
}

// lines returns what a delivery adds to a file of some size: it starts on a line of its own, and a new file gets the heading.
func lines(f *os.File, d Delivery, size int64) string {
	switch {
	case size == 0 && d.Heading != "":
		return asLine(d.Heading) + asLine(d.Content())
	case size > 0 && readAt(f, size-1, 1) != "\n":
		return "\n" + asLine(d.Content())
	}
	return asLine(d.Content())
}

func asLine(text string) string { return strings.TrimSuffix(text, "\n") + "\n" }

func readAt(f *os.File, offset int64, length int) string {
	data, _ := io.ReadAll(io.NewSectionReader(f, offset, int64(length))) // What cannot be read is taken as not written.
	return string(data)
}
