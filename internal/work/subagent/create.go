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
	defaultSlotWaitSeconds = 300
	maxWaitSeconds         = 600
)

// runOptions say how a child runs. They can be given at creation, and again at the start.
type runOptions struct {
	TimeoutSeconds tools.Count `json:"timeout_seconds"`
	ExecutionMode  string      `json:"execution_mode"`
}

// apply sets what was given. The note says if that is more than the limit allows. A limit of 0 is none.
func (p runOptions) apply(task *api.Subagent, limit int) (note string, err error) {
	timeoutErr := notNegative("timeout_seconds", p.TimeoutSeconds)
	modeErr := oneOf("execution_mode", p.ExecutionMode, "parallel", "sequential")
	if err := errors.Join(timeoutErr, modeErr); err != nil {
		return "", err
	}
	if p.ExecutionMode != "" {
		task.Sequential = p.ExecutionMode == "sequential"
	}
	seconds := cmp.Or(int(p.TimeoutSeconds), limit)
	if limit > 0 && seconds > limit {
		seconds = limit
		note = fmt.Sprintf("timeout_seconds is cut to %d by the setting subagent_timeout_seconds", limit)
	}
	if p.TimeoutSeconds > 0 || task.Timeout == 0 {
		task.Timeout = api.Duration(time.Duration(min(seconds, math.MaxInt32)) * time.Second)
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
	runOptions
	Question           string      `json:"question"`
	Name               string      `json:"name"`
	Agent              string      `json:"agent"`
	AllowedTools       []string    `json:"allowed_tools"`
	OverflowMode       string      `json:"overflow_mode"`
	WaitTimeoutSeconds tools.Count `json:"wait_timeout_seconds"`
}

func (s *Supervisor) create(ctx context.Context, args createArgs) (view, error) {
	switch {
	case s.depth() > s.parent.Limits.MaxDepth:
		return view{}, fmt.Errorf("no subagent can be created here: the setting subagent_max_depth is %d", s.parent.Limits.MaxDepth)
	case strings.TrimSpace(args.Question) == "":
		return view{}, errors.New("question is required")
	}
	task := api.Subagent{Name: cmp.Or(args.Name, args.Agent), Question: args.Question}
	note, optionsErr := args.apply(&task, s.parent.Limits.TimeoutSeconds)
	waitErr := notNegative("wait_timeout_seconds", args.WaitTimeoutSeconds)
	overflowErr := oneOf("overflow_mode", args.OverflowMode, "wait_for_slot", "fail_fast")
	if err := errors.Join(optionsErr, waitErr, overflowErr); err != nil {
		return view{}, err
	}
	def, err := s.derive(agent.CallerOf(ctx), args)
	if err != nil {
		return view{}, err
	}
	recipe, err := s.parent.Encode(def)
	if err != nil {
		return view{}, err
	}
	siblings, err := s.waitForSlot(ctx, args)
	if err != nil {
		return view{}, err
	}
	number := fmt.Sprintf("-%d", siblings+1)
	task.ID = "subagent" + s.path() + number
	run := &api.Run{Header: api.NewHeader(api.KindRun, s.parent.Run+number), Parent: s.parent.Run, Root: s.parent.Root,
		Subagent: task,
		Agent:    def.Agent, Revision: def.Revision, Commit: def.Commit, Model: def.ModelRef}
	run.Phase, run.Error = api.Waiting, "its parent has not started it"
	err = s.parent.Store.Start(ctx, &store.NewRun{Run: *run, Definition: recipe})
	return viewOf(run, false).withNote(note), err
}

// waitForSlot waits until another child may be active, and returns how many children there have been.
func (s *Supervisor) waitForSlot(ctx context.Context, args createArgs) (siblings int, err error) {
	var active, pending int
	seconds := min(cmp.Or(int(args.WaitTimeoutSeconds), defaultSlotWaitSeconds), maxWaitSeconds)
	children, err := s.waitUntil(ctx, seconds, "", func(children []*api.Run) bool {
		active, pending = 0, 0
		for _, run := range children {
			if !run.Phase.Final() {
				active++
			}
			if stateOf(run) == statePending {
				pending++
			}
		}
		return active < s.parent.Limits.MaxChildren || active == pending || args.OverflowMode == "fail_fast"
	})
	full := fmt.Sprintf("%d subagents are active, and the setting subagent_max_children is %d", active, s.parent.Limits.MaxChildren)
	switch {
	case err != nil || active < s.parent.Limits.MaxChildren:
		return len(children), err
	case active == pending:
		return 0, fmt.Errorf("%s; none has been started, so run or cancel one", full)
	case args.OverflowMode == "fail_fast":
		return 0, fmt.Errorf("%s; await or cancel one", full)
	}
	return 0, fmt.Errorf("%s; none ended within %d seconds", full, seconds)
}

type startArgs struct {
	runOptions
	ID   string `json:"id"`
	Wait bool   `json:"wait"`
}

// start queues a child. It leaves alone one that has been started, so that the call can be made again after a crash.
func (s *Supervisor) start(ctx context.Context, args startArgs) (view, error) {
	run, err := s.findChild(args.ID)
	if err != nil {
		return view{}, err
	}
	task := run.Subagent
	note, err := args.apply(&task, s.parent.Limits.TimeoutSeconds)
	if err != nil {
		return view{}, err
	}
	if stateOf(run) == statePending {
		if err := s.queue(ctx, run, task); err != nil {
			return view{}, err
		}
	} else if task != run.Subagent {
		note = "it had been started already, and keeps its timeout and mode"
	}
	if !args.Wait {
		return viewOf(run, true).withNote(note), nil
	}
	v, err := s.await(ctx, awaitArgs{ID: args.ID})
	return v.withNote(note), err
}

// queue stores that a child has been started, and gives it the last place in the order.
func (s *Supervisor) queue(ctx context.Context, run *api.Run, task api.Subagent) error {
	children, err := s.children()
	if err != nil {
		return err
	}
	for _, sibling := range children {
		task.Order = max(task.Order, sibling.Subagent.Order+1)
	}
	run.Subagent, run.Error = task, ""
	var cancelled bool
	if err := s.parent.Store.Record(ctx, run, store.Progress{}, &cancelled); err != nil || cancelled {
		return err
	}
	s.enqueue(new(*run))
	return nil
}
