package models

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"leather/api"
	"leather/internal/base/backoff"
	"leather/llm"
)

var errBroke = errors.New("status 500")

func askingOf(modelID string) llm.Request {
	req := asking(modelID)
	req.Model = modelID
	return req
}

func timingOut(t *testing.T, after time.Duration) context.Context {
	ctx, cancel := context.WithTimeoutCause(t.Context(), after, llm.ErrTimedOut)
	t.Cleanup(cancel)
	return ctx
}

// use puts a client in the place of Model "a".
func (b *rig) use(spec api.ModelSpec, client, prober llm.Client) {
	b.add("a", spec)
	k := b.models["a"].conn
	k.client, k.probeClient = client, prober
}

func TestWhoseFault(t *testing.T) {
	runWithPool(t, "any failure that a probe shares is an outage, and the fallback takes over", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Fallback: "b"}).failWith(errBroke)
		b.add("b", api.ModelSpec{Model: "small"})
		check(t, "small", <-b.ask("x"))
		check(t, llm.Failing, b.Down("a").Reason)
	})
	runWithPool(t, "one that it does not share is the request's, the second time", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{})
		f.fail = func(_, text string) error { return map[string]error{"bad": errBroke}[text] }
		check(t, `model "a": status 500`, <-b.ask("bad"))
		check(t, "bad ping bad ping", f.seen())
		check(t, nil, b.changed())
	})
	runWithPool(t, "a recovery before the probe costs nothing", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.failWith(errBroke)
		result := b.ask("x")
		f.failWith(nil)
		check(t, "m", <-result)
	})
	runWithPool(t, "a quota is never the request's, and its wait is kept", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Fallback: "b"})
		quota := &llm.OutageError{Reason: llm.Overloaded, Quota: true, RetryAfter: 40 * time.Second}
		f.fail = func(_, text string) error { return map[string]error{"big": quota}[text] }
		check(t, llm.Overloaded, <-b.ask("big"))
		check(t, "big ping big big", f.seen())
		check(t, 42*time.Second, f.at[2])
		check(t, true, b.Down("a") == nil)
		b.add("b", api.ModelSpec{Model: "small"})
		check(t, "small", <-b.ask("big"))
	})
	runWithPool(t, "a provider with no server is neither probed nor asked twice", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{})
		b.models["a"].conn.local = true
		f.failWith(errBroke)
		check(t, `model "a": status 500`, <-b.ask("x"))
		check(t, "x", f.seen())
	})
	runWithPool(t, "a one-shot pool probes once, tries the fallback and remembers nothing", func(t *testing.T, b *rig) {
		b.opts.OneShot = true
		f := b.add("a", api.ModelSpec{Fallback: "b"})
		f.failWith(errBroke)
		b.add("b", api.ModelSpec{Model: "small"})
		check(t, "small", <-b.ask("x"))
		time.Sleep(time.Minute)
		check(t, "x ping", f.seen())
		check(t, true, b.Down("a") == nil)
	})
}

func TestAnAgentsOwnModelID(t *testing.T) {
	notFound := &llm.OutageError{Reason: llm.ModelNotFound}
	for _, own := range []string{"m", ""} {
		runWithPool(t, "stops only its own calls, and is probed only while wanted", func(t *testing.T, b *rig) {
			f := b.add("a", api.ModelSpec{Model: own, Concurrency: 1})
			f.fail = func(id, _ string) error { return map[string]error{"typo": notFound}[id] }
			wrong, right := b.start(t.Context(), Caller{}, askingOf("typo")), b.start(t.Context(), Caller{}, askingOf("good"))
			check(t, []string{llm.ModelNotFound, "good"}, []string{<-wrong, <-right})
			check(t, true, b.Down("a") == nil)
			_, outage := b.Serving("a", "typo")
			check(t, llm.ModelNotFound, outage.Reason)
			time.Sleep(abandonAfter + time.Minute)
			calls := f.seen()
			time.Sleep(time.Hour)
			check(t, calls, f.seen())
		})
		runWithPool(t, "shows that the whole server is down", func(t *testing.T, b *rig) {
			b.add("a", api.ModelSpec{Model: own}).failWith(unreachable)
			b.Prepare("a", "idle")
			check(t, llm.Unreachable, <-b.start(t.Context(), Caller{}, askingOf("good")))
			time.Sleep(time.Minute)
			check(t, llm.Unreachable, b.Down("a").Reason)
		})
	}
}

// trickle is a model that sends part of its reply each minute, for this many minutes.
type trickle int

func (minutes trickle) Complete(ctx context.Context, req llm.Request) (*llm.Reply, error) {
	for range minutes {
		if backoff.Sleep(ctx, time.Minute) != nil {
			return nil, ctx.Err()
		}
		req.OnProgress()
	}
	return &llm.Reply{Message: llm.Message{Content: "done"}}, nil
}

func TestSilence(t *testing.T) {
	const hang, quick = slow(1000 * time.Hour), slow(0)
	runWithPool(t, "a call that makes progress is never cut off", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{IdleTimeout: api.Duration(2 * time.Minute)}, trickle(300), hang)
		req, parts := asking("x"), 0
		req.OnProgress = func() { parts++ }
		check(t, "done", <-b.start(t.Context(), Caller{}, req))
		check(t, 300, parts)
	})
	runWithPool(t, "the default grows with the request", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, slow(30*time.Minute), hang)
		check(t, "", <-b.ask(strings.Repeat("word ", 5000)))
		check(t, llm.Unreachable, <-b.ask("x"))
	})
	runWithPool(t, "and with the calls ahead of it", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, slow(30*time.Minute), hang)
		b.ask(strings.Repeat("word ", 5000))
		check(t, "", <-b.ask("x"))
	})
	runWithPool(t, "is the request's fault if a probe is answered", func(t *testing.T, b *rig) {
		b.opts.OneShot = true
		b.use(api.ModelSpec{IdleTimeout: api.Duration(time.Second)}, hang, quick)
		check(t, `model "a": it did not answer within 1s; if its server is that slow, raise the Model's idleTimeout`, <-b.ask("x"))
	})
	runWithPool(t, "a run's timeout is an outage if a probe is silent too", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, hang, hang)
		check(t, llm.Unreachable, <-b.start(timingOut(t, time.Second), Caller{}, asking("x")))
		check(t, []string{"a>"}, b.changed())
	})
	runWithPool(t, "and its own if a probe is answered", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, hang, quick)
		check(t, "context deadline exceeded", <-b.start(timingOut(t, time.Second), Caller{}, asking("x")))
	})
	runWithPool(t, "or was answered only when given longer, until the server is quick again", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, slow(17*time.Second), slow(17*time.Second))
		timeOut := func() string { return <-b.start(timingOut(t, 5*time.Second), Caller{}, asking("x")) }
		check(t, llm.Unreachable, timeOut())
		time.Sleep(time.Minute)
		check(t, "", <-b.ask("x"))
		check(t, "context deadline exceeded", timeOut())
		check(t, "context deadline exceeded", timeOut())
		b.models["a"].conn.client = quick
		check(t, "", <-b.ask("x"))
		b.models["a"].conn.client = hang
		check(t, llm.Unreachable, timeOut())
	})
	runWithPool(t, "or waits behind calls that are moving", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, trickle(5), hang)
		b.ask("moving")
		check(t, "context deadline exceeded", <-b.start(timingOut(t, 50*time.Second), Caller{}, asking("x")))
		check(t, nil, b.changed())
	})
	runWithPool(t, "a person does not wait for that probe", func(t *testing.T, b *rig) {
		b.use(api.ModelSpec{}, hang, hang)
		check(t, "context deadline exceeded", <-b.start(timingOut(t, time.Second), Caller{Interactive: true}, asking("x")))
		check(t, nil, b.changed())
		time.Sleep(minProbeTimeout)
		check(t, []string{"a>"}, b.changed())
	})
}
