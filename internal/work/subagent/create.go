package subagent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/agent/tools"
	"leather/store"
)

const (
	defaultSlotWait = 300
	longestWait     = 600
)

// pace is how a child runs. It can be given at creation, and again at the start.
type pace struct {
	TimeoutSeconds tools.Count `json:"timeout_seconds"`
	ExecutionMode  string      `json:"execution_mode"`
}

// apply sets what was given. The note says if that is more than the limit allows. A limit of 0 is none.
func (p pace) apply(s *api.Subagent, limit int) (note string, err error) {
	if err := errors.Join(notNegative("timeout_seconds", p.TimeoutSeconds), oneOf("execution_mode", p.ExecutionMode, "parallel", "sequential")); err != nil {
		return "", err
	}
	if p.ExecutionMode != "" {
		s.Sequential = p.ExecutionMode == "sequential"
	}
	seconds := cmp.Or(int(p.TimeoutSeconds), limit)
	if limit > 0 && seconds > limit {
		seconds = limit
		note = fmt.Sprintf("timeout_seconds is cut to %d by the setting subagent_timeout_seconds", limit)
	}
	if p.TimeoutSeconds > 0 || s.Timeout == 0 {
		s.Timeout = api.Duration(time.Duration(min(seconds, math.MaxInt32)) * time.Second)
	}
	return note, nil
}

func notNegative(name string, n tools.Count) error {
	if n < 0 {
		return fmt.Errorf("%s cannot be negative", name)
	}
	return nil
}

func oneOf(name, value string, allowed ...string) error {
	if value != "" && !slices.Contains(allowed, value) {
		return fmt.Errorf("%s must be %s, not %q", name, strings.Join(allowed, " or "), value)
	}
	return nil
}

type createArgs struct {
	pace
	Question           string      `json:"question"`
	Name               string      `json:"name"`
	Agent              string      `json:"agent"`
	AllowedTools       []string    `json:"allowed_tools"`
	OverflowMode       string      `json:"overflow_mode"`
	WaitTimeoutSeconds tools.Count `json:"wait_timeout_seconds"`
}

func (f *Family) create(ctx context.Context, args createArgs) (view, error) {
	switch {
	case f.depth() > f.Limits.MaxDepth:
		return view{}, fmt.Errorf("no subagent can be created here: the setting subagent_max_depth is %d", f.Limits.MaxDepth)
	case strings.TrimSpace(args.Question) == "":
		return view{}, errors.New("question is required")
	}
	task := api.Subagent{Name: cmp.Or(args.Name, args.Agent), Question: args.Question}
	note, err := args.apply(&task, f.Limits.TimeoutSeconds)
	if err := errors.Join(err, notNegative("wait_timeout_seconds", args.WaitTimeoutSeconds),
		oneOf("overflow_mode", args.OverflowMode, "wait_for_slot", "fail_fast")); err != nil {
		return view{}, err
	}
	def, err := f.derive(agent.CallerOf(ctx), args)
	if err != nil {
		return view{}, err
	}
	recipe, err := f.Encode(def)
	if err != nil {
		return view{}, err
	}
	siblings, err := f.makeRoom(ctx, args)
	if err != nil {
		return view{}, err
	}
	number := fmt.Sprintf("-%d", siblings+1)
	task.ID = "subagent" + f.lineage() + number
	run := &api.Run{Header: api.NewHeader(api.KindRun, f.Run+number), Parent: f.Run, Root: f.Root, Subagent: task,
		Agent: def.Agent, Revision: def.Revision, Commit: def.Commit, Model: def.ModelRef}
	run.Phase, run.Error = api.Waiting, "its parent has not started it"
	err = f.Store.StartRun(ctx, run, recipe)
	return viewOf(run, false).noting(note), err
}

// makeRoom returns how many children there have been, once another may be active.
func (f *Family) makeRoom(ctx context.Context, args createArgs) (siblings int, err error) {
	var active, pending int
	seconds := min(cmp.Or(int(args.WaitTimeoutSeconds), defaultSlotWait), longestWait)
	children, err := f.waitUntil(ctx, seconds, "", func(children []*api.Run) bool {
		active, pending = 0, 0
		for _, run := range children {
			if !run.Phase.Final() {
				active++
			}
			if stateOf(run) == statePending {
				pending++
			}
		}
		return active < f.Limits.MaxChildren || active == pending || args.OverflowMode == "fail_fast"
	})
	full := fmt.Sprintf("%d subagents are active, and the setting subagent_max_children is %d", active, f.Limits.MaxChildren)
	switch {
	case err != nil || active < f.Limits.MaxChildren:
		return len(children), err
	case active == pending:
		return 0, fmt.Errorf("%s; none has been started, so run or cancel one", full)
	case args.OverflowMode == "fail_fast":
		return 0, fmt.Errorf("%s; await or cancel one", full)
	}
	return 0, fmt.Errorf("%s; none ended within %d seconds", full, seconds)
}

type startArgs struct {
	pace
	ID   string `json:"id"`
	Wait bool   `json:"wait"`
}

// start leaves alone a child that has been started, so that the call can be made again after a crash.
func (f *Family) start(ctx context.Context, args startArgs) (view, error) {
	run, err := f.own(args.ID)
	if err != nil {
		return view{}, err
	}
	task := run.Subagent
	note, err := args.apply(&task, f.Limits.TimeoutSeconds)
	if err != nil {
		return view{}, err
	}
	if stateOf(run) == statePending {
		if err := f.queue(ctx, run, task); err != nil {
			return view{}, err
		}
	} else if task != run.Subagent {
		note = "it had been started already, and keeps its timeout and mode"
	}
	if !args.Wait {
		return viewOf(run, true).noting(note), nil
	}
	v, err := f.await(ctx, awaitArgs{ID: args.ID})
	return v.noting(note), err
}

func (f *Family) queue(ctx context.Context, run *api.Run, task api.Subagent) error {
	children, err := f.children()
	if err != nil {
		return err
	}
	for _, sibling := range children {
		task.Order = max(task.Order, sibling.Subagent.Order+1)
	}
	run.Subagent, run.Error = task, ""
	var cancelled bool
	if err := f.Store.Record(ctx, run, store.Progress{}, &cancelled); err != nil || cancelled {
		return err
	}
	f.enqueue(new(*run))
	return nil
}
