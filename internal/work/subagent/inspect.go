package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/store"
)

// maxIDs is how many children one call reads.
const maxIDs = 12

// find returns the descendant with an id.
func (s *Supervisor) find(id string) (*api.Run, error) {
	if id == "" {
		return nil, errors.New("id is required")
	}
	if numbers, ok := strings.CutPrefix(id, "subagent"+s.path()+"-"); ok {
		run, err := s.read().Run(s.parent.Run + "-" + numbers)
		if !errors.Is(err, store.ErrNotFound) {
			return run, err
		}
	}
	return nil, fmt.Errorf("you have no subagent %q; list_subagents shows yours, "+
		"and those from before your last answer have ended", id)
}

// findChild returns the direct child with an id.
func (s *Supervisor) findChild(id string) (*api.Run, error) {
	run, err := s.find(id)
	if err == nil && run.Parent != s.parent.Run {
		return nil, fmt.Errorf("%s belongs to one of your subagents; "+
			"you can read or cancel it, but only its parent can run or await it", id)
	}
	return run, err
}

type awaitArgs struct {
	ID             string      `json:"id"`
	TimeoutSeconds tools.Count `json:"timeout_seconds"`
}

func (s *Supervisor) await(ctx context.Context, args awaitArgs) (view, error) {
	run, findErr := s.findChild(args.ID)
	timeoutErr := notNegative("timeout_seconds", args.TimeoutSeconds)
	if err := errors.Join(findErr, timeoutErr); err != nil {
		return view{}, err
	}
	if stateOf(run) == statePending {
		return view{}, fmt.Errorf("%s has not been started; call run_subagent first", args.ID)
	}
	seconds := min(cmp.Or(int(args.TimeoutSeconds), maxWaitSeconds), maxWaitSeconds)
	run, err := s.awaitEnd(ctx, run, seconds)
	v := viewOf(run, true)
	if !run.Phase.Final() {
		v.Note = fmt.Sprintf("it has not ended after %d seconds, and goes on; await it again or cancel it", seconds)
	}
	return v, err
}

type listArgs struct {
	IncludeDescendants bool `json:"include_descendants"`
}

func (s *Supervisor) list(_ context.Context, args listArgs) (views, error) {
	runs, err := s.read().Runs(store.RunFilter{Root: s.parent.Root})
	all := views{Subagents: []view{}}
	for _, run := range slices.Backward(runs) {
		if run.Parent == s.parent.Run || args.IncludeDescendants && strings.HasPrefix(run.Name, s.parent.Run+"-") {
			all.Subagents = append(all.Subagents, viewOf(run, false))
		}
	}
	return all, err
}

type readArgs struct {
	ID            string   `json:"id"`
	IDs           []string `json:"ids"`
	IncludeOutput *bool    `json:"include_output"`
}

func (s *Supervisor) readMany(_ context.Context, args readArgs) (all views, err error) {
	ids := args.IDs
	if args.ID != "" && !slices.Contains(ids, args.ID) {
		ids = append([]string{args.ID}, ids...)
	}
	if len(ids) == 0 || len(ids) > maxIDs {
		return all, fmt.Errorf("give id, or from 1 to %d ids", maxIDs)
	}
	for _, id := range ids {
		run, err := s.find(id)
		if err != nil {
			return all, err
		}
		all.Subagents = append(all.Subagents, viewOf(run, args.IncludeOutput == nil || *args.IncludeOutput))
	}
	clipTotal(all.Subagents, s.parent.Limits.MaxAggregateChars)
	return all, nil
}

type cancelArgs struct {
	ID string `json:"id"`
}

func (s *Supervisor) cancel(ctx context.Context, args cancelArgs) (view, error) {
	run, err := s.find(args.ID)
	if err != nil {
		return view{}, err
	}
	note := ""
	choose := func(store.Reader) ([]string, error) { return []string{run.Name}, nil }
	err = s.parent.Store.CancelRuns(ctx, "cancelled by "+s.parent.Definition.Agent, choose)
	if errors.Is(err, store.ErrEnded) {
		note = "it had ended already"
	} else if err != nil {
		return view{}, err
	}
	s.release(run.Name)
	run, err = s.find(args.ID)
	if err != nil {
		return view{}, err
	}
	return viewOf(run, false).withNote(note), nil
}
