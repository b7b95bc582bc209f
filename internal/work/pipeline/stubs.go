package pipeline

import (
	"errors"
	"fmt"
	"slices"

	"leather/api"
	"leather/internal/work/retry"
)

// ErrNoStub means that no stub answers a call.
var ErrNoStub = errors.New("it has no stub")

// Stubs stand in for the steps of one run. Those steps must be [InOrder].
type Stubs struct {
	all []api.Stub
	// answered counts the calls of each step.
	answered map[string]int
}

// NewStubs takes those of the stubs that name a step.
func NewStubs(stubs []api.Stub) *Stubs { return &Stubs{all: stubs, answered: map[string]int{}} }

func (s *Stubs) index(call *Call) int {
	return slices.IndexFunc(s.all, func(stub api.Stub) bool { return stub.Step == call.Label() })
}

// Has reports whether the call's step has a stub.
func (s *Stubs) Has(call *Call) bool { return s.index(call) >= 0 }

// Answer returns the result or the error that stands for a call, or else [ErrNoStub].
func (s *Stubs) Answer(call *Call) (Data, error) {
	if !s.Has(call) {
		return Data{}, ErrNoStub
	}
	stub, turn := s.all[s.index(call)], s.answered[call.Label()]
	s.answered[call.Label()]++
	switch {
	case stub.Error != "":
		return Data{}, retry.Permanent(errors.New(stub.Error))
	case len(stub.Results) == 0:
		return Data{Content: []byte(stub.Result)}, nil
	case turn >= len(stub.Results):
		return Data{}, fmt.Errorf("%w, as the results for %s end after %d", ErrNoStub, stub.Step, len(stub.Results))
	}
	return Data{Content: []byte(stub.Results[turn])}, nil
}

// InOrder returns the steps with the elements of each forEach taken one at a time.
func InOrder(steps []api.Step) []api.Step {
	steps = slices.Clone(steps)
	for i := range steps {
		steps[i].Concurrency = 0
	}
	return steps
}
