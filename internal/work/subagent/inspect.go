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

// mostIDs is how many children one call reads.
const mostIDs = 12

// find returns the descendant with an id.
func (f *Family) find(id string) (*api.Run, error) {
	if id == "" {
		return nil, errors.New("id is required")
	}
	if numbers, ok := strings.CutPrefix(id, "subagent"+f.lineage()+"-"); ok {
		if run, err := f.read().Run(f.Run + "-" + numbers); !errors.Is(err, store.ErrNotFound) {
			return run, err
		}
	}
	return nil, fmt.Errorf("you have no subagent %q; list_subagents shows yours, and those from before your last answer have ended", id)
}

// own returns the direct child with an id.
func (f *Family) own(id string) (*api.Run, error) {
	run, err := f.find(id)
	if err == nil && run.Parent != f.Run {
		return nil, fmt.Errorf("%s belongs to one of your subagents; you can read or cancel it, but only its parent can run or await it", id)
	}
	return run, err
}

type awaitArgs struct {
	ID             string      `json:"id"`
	TimeoutSeconds tools.Count `json:"timeout_seconds"`
}

func (f *Family) await(ctx context.Context, args awaitArgs) (view, error) {
	run, err := f.own(args.ID)
	if err := errors.Join(err, notNegative("timeout_seconds", args.TimeoutSeconds)); err != nil {
		return view{}, err
	}
	if stateOf(run) == statePending {
		return view{}, fmt.Errorf("%s has not been started; call run_subagent first", args.ID)
	}
	seconds := min(cmp.Or(int(args.TimeoutSeconds), longestWait), longestWait)
	run, err = f.awaitEnd(ctx, run, seconds)
	v := viewOf(run, true)
	if !run.Phase.Final() {
		v.Note = fmt.Sprintf("it has not ended after %d seconds, and goes on; await it again or cancel it", seconds)
	}
	return v, err
}

type listArgs struct {
	IncludeDescendants bool `json:"include_descendants"`
}

func (f *Family) list(_ context.Context, args listArgs) (views, error) {
	runs, err := f.read().Runs(store.RunFilter{Root: f.Root})
	all := views{Subagents: []view{}}
	for _, run := range slices.Backward(runs) {
		if run.Parent == f.Run || args.IncludeDescendants && strings.HasPrefix(run.Name, f.Run+"-") {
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

func (f *Family) readSome(_ context.Context, args readArgs) (all views, err error) {
	ids := args.IDs
	if args.ID != "" && !slices.Contains(ids, args.ID) {
		ids = append([]string{args.ID}, ids...)
	}
	if len(ids) == 0 || len(ids) > mostIDs {
		return all, fmt.Errorf("give id, or from 1 to %d ids", mostIDs)
	}
	for _, id := range ids {
		run, err := f.find(id)
		if err != nil {
			return all, err
		}
		all.Subagents = append(all.Subagents, viewOf(run, args.IncludeOutput == nil || *args.IncludeOutput))
	}
	share(all.Subagents, f.Limits.MaxAggregateChars)
	return all, nil
}

type cancelArgs struct {
	ID string `json:"id"`
}

func (f *Family) cancel(ctx context.Context, args cancelArgs) (view, error) {
	run, err := f.find(args.ID)
	if err != nil {
		return view{}, err
	}
	note := ""
	err = f.Store.CancelRuns(ctx, "cancelled by "+f.Definition.Agent, func(store.Reader) ([]string, error) { return []string{run.Name}, nil })
	if errors.Is(err, store.ErrEnded) {
		note = "it had ended already"
	} else if err != nil {
		return view{}, err
	}
	f.dismiss(run.Name)
	if run, err = f.find(args.ID); err != nil {
		return view{}, err
	}
	return viewOf(run, false).noting(note), nil
}
