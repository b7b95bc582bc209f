package retry

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"leather/internal/base/backoff"
	"leather/internal/work/cluster"
	"leather/store"
)

// StorePause comes after the store has refused a write, as on a full disk.
const StorePause = time.Second

// LogEvery is how many refusals in a row make one line in the log.
const LogEvery = 60

// Persist repeats a write until the store takes it, ctx ends or the node has lost its lease. It tries once even if ctx has ended.
// A write that may have been stored is asked about, and not repeated.
func Persist(ctx context.Context, st *store.Store, log *slog.Logger, what string, write func(context.Context) error) error {
	lasting := context.WithoutCancel(ctx)
	var err error
	for tries := 0; ; tries++ {
		if errors.Is(err, store.ErrCommitUnknown) {
			err = st.Resolve(lasting, err)
		} else {
			err = write(lasting)
		}
		if err == nil || errors.Is(err, cluster.ErrLost) {
			return err
		}
		if tries%LogEvery == 0 {
			log.Error("cannot store "+what+"; trying again", "error", err)
		}
		if backoff.Sleep(ctx, StorePause) != nil {
			return err
		}
	}
}
