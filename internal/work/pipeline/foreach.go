package pipeline

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/expr"
)

// Elements returns the scope of each element of a forEach. ok is false if a when that reads no element is false.
// The caller evaluates any other when in each of these scopes.
func Elements(scope expr.Scope, forEach, when string) (list List, ok bool, err error) {
	condition, _ := expr.Compile(when) // Without one there is nothing to skip, and Match reports a bad one.
	if condition == nil || !condition.ReadsVariable(api.ScopeEach) {
		ok, err = scope.Match(when)
		if !ok {
			return list, false, inField("when", err)
		}
	}
	value, err := scope.Eval(forEach)
	if _, missing := errors.AsType[*expr.MissingError](err); missing {
		err = fmt.Errorf("%s has no value; if that may happen, write (%[1]s) ?? []", forEach)
	}
	elements, isList := expr.Normalize(value).([]any)
	switch {
	case err != nil:
	case !isList:
		err = fmt.Errorf("%s gives %.60q, which is no list", forEach, expr.Text(value))
	case len(elements) > MaxElements:
		err = fmt.Errorf("%s gives %d elements, and the limit is %d", forEach, len(elements), MaxElements)
	}
	return List{scope, elements}, err == nil, inField("forEach", err)
}

// List is what a forEach has given.
type List struct {
	scope    expr.Scope
	elements []any
}

// Len returns the number of elements.
func (l List) Len() int { return len(l.elements) }

// Scope returns that of one element.
func (l List) Scope(index int) expr.Scope {
	scope := maps.Clone(l.scope)
	scope[api.ScopeEach] = l.elements[index]
	return scope
}

// forEach returns the results of the elements that are not skipped, in order.
func (x *execution) forEach(ctx context.Context, whole *Call) (*Data, error) {
	if result, ended := x.journal.outcomeOf(whole.ID); ended {
		return result, nil // It was skipped, or had no list.
	}
	list, ok, err := Elements(x.scope, whole.Step.ForEach, whole.Step.When)
	if err != nil {
		return x.failed(ctx, whole, err)
	}
	if !ok {
		x.journal.add(whole.entry(agent.StepSkipped))
		return nil, nil
	}
	l := &loop{execution: x, whole: whole, list: list, results: make([]*Data, list.Len())}
	if err := l.run(ctx); err != nil {
		return nil, err
	}
	values := []any{}
	for _, result := range l.results {
		if result != nil && result.Unknown != nil {
			return result, nil //nolint:nilerr // That it is unknown is the result.
		}
		if result != nil {
			values = append(values, result.Value())
		}
	}
	result, err := DataOf(values)
	if err != nil || l.bytes.Load() > MaxResultBytes {
		return x.failed(ctx, whole, cmp.Or(inField("forEach", err), errTooLarge))
	}
	return &result, nil
}

// loop hands the elements of a list to a few goroutines.
type loop struct {
	execution *execution
	whole     *Call
	list      List
	results   []*Data
	// next is the index of the next element to be taken, and bytes the size of the results so far.
	next, bytes atomic.Int64

	mu  sync.Mutex
	err error
}

// run starts no element after one has stopped, and lets those in flight end, as they have been paid for.
func (l *loop) run(ctx context.Context) error {
	workers := min(max(l.whole.Step.Concurrency, 1), l.list.Len())
	if workers <= 1 {
		l.work(ctx)
		return l.err
	}
	var running sync.WaitGroup
	for range workers {
		running.Go(func() {
			l.work(ctx)
			// No further start of this goroutine makes its last result durable, and the others may take long.
			l.stop(l.execution.journal.flush(ctx))
		})
	}
	running.Wait()
	return l.err
}

func (l *loop) work(ctx context.Context) {
	for !l.stopped() {
		i := int(l.next.Add(1)) - 1
		if i >= l.list.Len() {
			return
		}
		call := &Call{ID: fmt.Sprintf("%s[%d]", l.whole.ID, i), Step: l.whole.Step, Scope: l.list.Scope(i), isElement: true}
		result, err := l.execution.once(ctx, call)
		l.results[i] = result
		if result != nil {
			l.bytes.Add(int64(len(result.Content)))
		}
		if err == nil {
			err = l.execution.journal.flushIfLong(ctx)
		}
		l.stop(err)
	}
}

func (l *loop) stopped() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err != nil || l.bytes.Load() > MaxResultBytes
}

// stop keeps the first error. A failure replaces a request for approval, which would be in vain.
func (l *loop) stop(err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err != nil && (l.err == nil || errors.Is(l.err, agent.ErrParked) && !errors.Is(err, agent.ErrParked)) {
		l.err = err
	}
}
