package outbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"leather/store"
)

// outputFiles is the scope in which the store notes, for each file, the time of the answer that it holds.
const outputFiles = "output files"

// writeAnswer makes a file output, unless the file holds a newer answer, as it may when a dead letter is requeued.
func (s *sender) writeAnswer(ctx context.Context, d Delivery, effects *store.Effects) error {
	key := d.Node + ":" + d.Path
	note, _, err := s.store.Read(context.WithoutCancel(ctx)).Seen(outputFiles, key)
	if err != nil {
		return err
	}
	held, _ := time.Parse(time.RFC3339Nano, note) // With no note it is the zero time.
	_, statErr := os.Stat(d.Path)
	// A time in the future was noted by a clock that was ahead.
	if statErr == nil && held.After(d.AnsweredAt) && !held.After(s.store.Now()) {
		if d.Owner.Name != "" {
			effects.AddEvent(d.Owner, "DeliverySuperseded", fmt.Sprintf("%s: %s holds a newer answer, and is left alone", d.Run, d.Path))
		}
		return nil
	}
	if err := writeFile(d.Path, d.Content()); err != nil {
		return err
	}
	written := store.SeenKey{Scope: outputFiles, Key: key, Note: d.AnsweredAt.Format(time.RFC3339Nano), Replace: true}
	effects.Seen = append(effects.Seen, written)
	return nil
}

func writeFile(path, text string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	// It must be on disk before the outbox forgets it. It is not renamed into place, as path may be a link or a device.
	f, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_SYNC, 0o600)
	if err != nil {
		return err
	}
	_, err = f.WriteString(text)
	return errors.Join(err, f.Close())
}
