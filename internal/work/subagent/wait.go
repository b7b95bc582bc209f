package subagent

import (
	"context"
	"slices"
	"time"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/store"
)

// waitUntil returns the children once done accepts them, or when the time is up.
// If only a child that is held could bring that about, the call is postponed: the
// parent then waits for the same approval or outage, and holds nothing meanwhile.
func (f *Family) waitUntil(ctx context.Context, seconds int, child string, done func([]*api.Run) bool) ([]*api.Run, error) {
	cancelled, stop := f.Store.Watch(store.Cancellations)
	defer stop()
	timer := time.NewTimer(time.Duration(seconds) * time.Second)
	defer timer.Stop()
	for expired := false; ; {
		children, err := f.children()
		if err != nil {
			return nil, err
		}
		for _, run := range children {
			if run.Phase.Final() {
				f.dismiss(run.Name)
			}
		}
		if done(children) || expired {
			return children, nil
		}
		if held := f.stuck(child); held != nil {
			return nil, &tools.Postponed{Cause: held}
		}
		resume := f.Idle()
		select {
		case <-f.changed:
		case <-cancelled:
		case <-timer.C:
			expired = true
		case <-f.hold.Done():
			err = &tools.Postponed{Cause: errHold}
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if resume(); err != nil {
			return nil, err
		}
	}
}

// awaitEnd returns a child once it has ended, or as it stands when the time is up.
func (f *Family) awaitEnd(ctx context.Context, run *api.Run, seconds int) (*api.Run, error) {
	_, err := f.waitUntil(ctx, seconds, run.Name, func(children []*api.Run) bool {
		if i := slices.IndexFunc(children, func(c *api.Run) bool { return c.Name == run.Name }); i >= 0 {
			run = children[i]
		}
		return run.Phase.Final()
	})
	return run, err
}
