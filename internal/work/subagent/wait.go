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
// If only a child that is blocked could bring that about, the call is postponed: the
// parent then waits for the same approval or outage, and holds nothing meanwhile.
func (s *Supervisor) waitUntil(
	ctx context.Context, seconds int, child string, done func([]*api.Run) bool,
) ([]*api.Run, error) {
	cancelled, stop := s.parent.Store.Watch(store.Cancellations)
	defer stop()
	timer := time.NewTimer(time.Duration(seconds) * time.Second)
	defer timer.Stop()
	expired := false
	for {
		children, err := s.children()
		if err != nil {
			return nil, err
		}
		for _, run := range children {
			if run.Phase.Final() {
				s.release(run.Name)
			}
		}
		if done(children) || expired {
			return children, nil
		}
		if blocked := s.blockedBy(child); blocked != nil {
			return nil, &tools.Postponed{Cause: blocked}
		}
		resume := s.parent.Idle()
		select {
		case <-s.changed:
		case <-cancelled:
		case <-timer.C:
			expired = true
		case <-s.paused.Done():
			err = &tools.Postponed{Cause: errParentPaused}
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		resume()
		if err != nil {
			return nil, err
		}
	}
}

// awaitEnd returns a child once it has ended, or as it stands when the time is up.
func (s *Supervisor) awaitEnd(ctx context.Context, run *api.Run, seconds int) (*api.Run, error) {
	_, err := s.waitUntil(ctx, seconds, run.Name, func(children []*api.Run) bool {
		if i := slices.IndexFunc(children, func(c *api.Run) bool { return c.Name == run.Name }); i >= 0 {
			run = children[i]
		}
		return run.Phase.Final()
	})
	return run, err
}
