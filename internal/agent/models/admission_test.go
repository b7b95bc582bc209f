package models

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/llm"
)

func check[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func resource(name string, spec api.ModelSpec) *api.Model {
	m := &api.Model{Spec: spec}
	m.Name = name
	return m
}

func asking(text string) llm.Request {
	return llm.Request{Messages: []llm.Message{{Role: llm.User, Content: text}}}
}

// outcome is a reply's text, an outage's reason, or any other error's text.
func outcome(reply *llm.Reply, err error) string {
	if outage, ok := errors.AsType[*llm.OutageError](err); ok {
		return outage.Reason
	}
	if err != nil {
		return err.Error()
	}
	return reply.Message.Content
}

var unreachable = &llm.OutageError{Reason: llm.Unreachable, Err: errors.New("refused")}

// fake is a model on the fake clock. It takes a second to answer with the model id it was asked for.
type fake struct {
	mu    sync.Mutex
	fail  func(id, text string) error
	calls []string
	at    []time.Duration
	start time.Time

	reported  llm.Capabilities
	questions int
}

func (f *fake) Describe(context.Context, string) (llm.Capabilities, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.questions++
	return f.reported, nil
}

func (f *fake) tell(c llm.Capabilities) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.reported = c
}

func (f *fake) Complete(ctx context.Context, req llm.Request) (*llm.Reply, error) {
	text := req.Messages[0].Content
	f.mu.Lock()
	f.calls, f.at = append(f.calls, text), append(f.at, time.Since(f.start))
	fail := f.fail
	f.mu.Unlock()
	if backoff.Sleep(ctx, time.Second) != nil {
		return nil, ctx.Err()
	}
	if fail != nil {
		if err := fail(req.Model, text); err != nil {
			return nil, err
		}
	}
	return &llm.Reply{Message: llm.Message{Content: req.Model}}, nil
}

func (f *fake) failWith(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.fail = func(string, string) error { return err }
}

func (f *fake) seen() string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return strings.Join(f.calls, " ")
}

// rig is a pool on the fake clock.
type rig struct {
	*Pool
	t       *testing.T
	changes chan string
	waited  atomic.Int64 // nanoseconds between waiting and resume
}

func runWithPool(t *testing.T, name string, test func(*testing.T, *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			b := &rig{t: t, changes: make(chan string, 100)}
			b.Pool = NewPool(Options{OnChange: b.noteChange})
			defer b.Close()
			test(t, b)
		})
	})
}

func (b *rig) noteChange(model string) {
	serving, _ := b.Serving(model, "")
	b.changes <- model + ">" + serving
}

func (b *rig) set(name string, spec api.ModelSpec) {
	spec.Provider = api.ProviderEcho
	if err := b.Set(resource(name, spec)); err != nil {
		b.t.Fatal(err)
	}
}

func (b *rig) add(name string, spec api.ModelSpec) *fake {
	b.set(name, spec)
	f, k := &fake{start: time.Now()}, b.models[name].conn
	k.client, k.probeClient, k.local = f, f, false
	return f
}

// start begins a call to Model "a", and returns once it is in flight or in line.
func (b *rig) start(ctx context.Context, caller Caller, req llm.Request) <-chan string {
	result := make(chan string, 1)
	go func() {
		result <- outcome(b.Client("a", caller).Complete(ctx, req, func() func() {
			since := time.Now()
			return func() { b.waited.Add(int64(time.Since(since))) }
		}))
	}()
	synctest.Wait()
	return result
}

func (b *rig) ask(text string) <-chan string { return b.start(b.t.Context(), Caller{}, asking(text)) }

func (b *rig) changed() []string {
	synctest.Wait()
	var all []string
	for len(b.changes) > 0 {
		all = append(all, <-b.changes)
	}
	slices.Sort(all)
	return all
}

func TestOrder(t *testing.T) {
	callers := map[rune]Caller{
		'a': {Queue: "a"}, 'b': {Queue: "b"}, 'c': {Queue: "c"}, 'H': {Priority: 5}, 'L': {Priority: -1},
		'I': {Interactive: true, Priority: -9},
	}
	for _, c := range []struct{ name, arrive, want string }{
		{"chat, then priority", "aLaHI", "aIHaL"},
		{"queues take turns", "aaaabbc", "abcabaa"},
		{"nothing starves", "HLLHHHHHHHHHHHHHHHHH", "HHHHHHHHHLHHHHHHHHLH"},
	} {
		runWithPool(t, c.name, func(t *testing.T, b *rig) {
			f := b.add("a", api.ModelSpec{Concurrency: 1})
			for _, caller := range c.arrive {
				b.start(t.Context(), callers[caller], asking(string(caller)))
			}
			time.Sleep(time.Minute)
			check(t, c.want, strings.ReplaceAll(f.seen(), " ", ""))
		})
	}
}

func TestSlots(t *testing.T) {
	runWithPool(t, "only the wait for a slot is reported", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m", Concurrency: 2})
		b.ask("1")
		b.ask("2")
		check(t, "m", <-b.ask("3"))
		check(t, []time.Duration{0, 0, time.Second}, f.at)
		check(t, time.Second, time.Duration(b.waited.Load()))
	})
	runWithPool(t, "an edit counts the calls in flight", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Concurrency: 1})
		b.ask("1")
		b.ask("2")
		last := b.ask("3")
		b.set("a", api.ModelSpec{Concurrency: 2})
		<-last
		check(t, []time.Duration{0, 0, time.Second}, f.at)
	})
	runWithPool(t, "a cancelled call frees its slot or its place", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m", Concurrency: 1})
		ctx, cancel := context.WithCancel(t.Context())
		first, second, third := b.start(ctx, Caller{}, asking("1")), b.start(ctx, Caller{}, asking("2")), b.ask("3")
		cancel()
		check(t, []string{"context canceled", "context canceled", "m"}, []string{<-first, <-second, <-third})
		check(t, "1 3", f.seen())
	})
	runWithPool(t, "removal lets calls in flight finish", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "m", Concurrency: 1})
		first, second := b.ask("1"), b.ask("2")
		b.Remove("a")
		check(t, []string{"m", modelMissing, modelMissing}, []string{<-first, <-second, b.Down("a").Reason})
	})
}

func TestBreaker(t *testing.T) {
	runWithPool(t, "one probe opens it for every caller, and only an answer closes it", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Concurrency: 2})
		f.failWith(unreachable)
		for _, result := range []<-chan string{b.ask("x"), b.ask("x"), b.ask("waiter")} {
			check(t, llm.Unreachable, <-result)
		}
		check(t, llm.Unreachable, <-b.ask("late"))
		check(t, "x x ping", f.seen())
		check(t, []string{"a>"}, b.changed())
		time.Sleep(time.Minute)
		check(t, nil, b.changed())
		f.failWith(errors.New("status 400"))
		time.Sleep(probeBackoff.Max + 2*time.Second)
		check(t, []string{"a>"}, b.changed())
		check(t, llm.Failing, b.Down("a").Reason)
		f.failWith(nil)
		time.Sleep(probeBackoff.Max + 2*time.Second)
		check(t, []string{"a>a"}, b.changed())
	})
	for retryAfter, want := range map[time.Duration]string{
		0: "[250ms 500ms 1s 2s 3s 3s]", 2 * time.Second: "[2s 2s 2s 2s 3s 3s]", time.Hour: "[1m0s 1m0s 1m0s 1m0s 1m0s 1m0s]",
	} {
		runWithPool(t, fmt.Sprint("probes back off with Retry-After ", retryAfter), func(t *testing.T, b *rig) {
			f := b.add("a", api.ModelSpec{})
			f.failWith(&llm.OutageError{Reason: llm.Overloaded, RetryAfter: retryAfter})
			b.ask("x")
			time.Sleep(10 * time.Minute)
			b.Close()
			var pauses []time.Duration
			for i := range 6 {
				pauses = append(pauses, f.at[i+2]-f.at[i+1]-time.Second)
			}
			check(t, want, fmt.Sprint(pauses))
		})
	}
	runWithPool(t, "a request that fails alone is blamed and blocks nobody", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m", Concurrency: 1})
		f.fail = func(_, text string) error { return map[string]error{"bad": unreachable}[text] }
		bad, good := b.ask("bad"), b.ask("good")
		check(t, "m", <-good)
		check(t, `model "a": refused; this request failed 3 times while the model answered others, so check its size and content`,
			<-bad)
		check(t, "bad ping good bad ping bad ping", f.seen())
		check(t, nil, b.changed())
	})
	runWithPool(t, "a passing fault is retried, uncharged", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.failWith(unreachable)
		result := b.ask("x")
		f.failWith(nil)
		check(t, "m", <-result)
		check(t, time.Second+probeBackoff.Base, time.Duration(b.waited.Load()))
	})
	runWithPool(t, "a caller that loses interest starts no probe", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{})
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		defer cancel()
		check(t, "context deadline exceeded", <-b.start(ctx, Caller{}, asking("x")))
		check(t, "x", f.seen())
	})
	runWithPool(t, "a silent probe opens it, and patience grows", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{}).failWith(unreachable)
		b.models["a"].conn.probeClient = slow(3 * minProbeTimeout)
		check(t, llm.Unreachable, <-b.ask("x"))
		time.Sleep(6 * minProbeTimeout)
		check(t, []string{"a>", "a>a"}, b.changed())
	})
	runWithPool(t, "only a new target closes it", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{})
		f.failWith(unreachable)
		<-b.ask("x")
		b.set("a", api.ModelSpec{Concurrency: 4})
		check(t, []string{"a>"}, b.changed())
		b.set("a", api.ModelSpec{APIKey: api.Secret{Env: "OTHER"}})
		time.Sleep(time.Minute)
		check(t, []string{"a>a"}, b.changed())
		check(t, "x ping", f.seen())
	})
}

// slow is a model that takes this long over everything.
type slow time.Duration

func (s slow) Complete(ctx context.Context, _ llm.Request) (*llm.Reply, error) {
	_ = backoff.Sleep(ctx, time.Duration(s))
	return &llm.Reply{}, ctx.Err()
}

func TestFallback(t *testing.T) {
	runWithPool(t, "takes calls and waiters with its own model id, until recovery", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "big", Concurrency: 1, Fallback: "b"})
		b.add("b", api.ModelSpec{Model: "small"})
		check(t, nil, b.changed())
		f.failWith(unreachable)
		first, second := b.ask("1"), b.ask("2")
		check(t, []string{"small", "small"}, []string{<-first, <-second})
		f.failWith(nil)
		time.Sleep(time.Minute)
		check(t, "big", <-b.ask("3"))
		check(t, []string{"a>a", "a>b"}, b.changed())
	})
	runWithPool(t, "a cycle ends, and a later link heals the whole chain", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "big", Fallback: "b"}).failWith(unreachable)
		b.add("b", api.ModelSpec{Model: "small", Fallback: "a"}).failWith(&llm.OutageError{Reason: llm.KeyRejected})
		check(t, llm.Unreachable, <-b.ask("x"))
		check(t, []string{"a>", "a>b", "b>"}, b.changed())
		b.set("b", api.ModelSpec{Model: "small", Fallback: "c"})
		b.add("c", api.ModelSpec{})
		check(t, []string{"a>c", "b>c"}, b.changed())
		check(t, "big", <-b.ask("x"))
	})
}
