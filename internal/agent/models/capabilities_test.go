package models

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"leather/api"
	"leather/llm"
)

func window(tokens int) llm.Capabilities { return llm.Capabilities{Window: tokens, MaxWindow: tokens} }

func (b *rig) capabilities() llm.Capabilities {
	return b.Client("a", Caller{}).Capabilities(b.t.Context(), "")
}

func withTools(text string) llm.Request {
	req := asking(text)
	req.Tools = []llm.Tool{{Name: "look"}}
	return req
}

// mute is a server that never answers a question.
type mute struct{ *fake }

func (m mute) Describe(ctx context.Context, model string) (llm.Capabilities, error) {
	_, _ = m.fake.Describe(ctx, model)
	<-ctx.Done()
	return llm.Capabilities{}, ctx.Err()
}

func TestCapabilities(t *testing.T) {
	runWithPool(t, "are asked for once, and again only when old and needed", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.tell(window(4096))
		check(t, window(4096), b.capabilities())
		<-b.ask("x")
		f.tell(window(2048))
		check(t, window(4096), b.capabilities())
		time.Sleep(time.Hour)
		check(t, window(4096), b.Known("a"))
		check(t, []string{"a>a"}, b.changed())
		check(t, 1, f.questions)
		check(t, window(2048), b.capabilities())
		check(t, []string{"a>a"}, b.changed())
	})
	runWithPool(t, "have one asker, and a bounded wait", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		b.models["a"].conn.probeClient = mute{f}
		first, second := b.ask("1"), b.ask("2")
		check(t, []string{"m", "m", "m"}, []string{<-first, <-second, <-b.ask("3")})
		check(t, describeTimeout, f.at[0])
		check(t, 1, f.questions)
	})
	runWithPool(t, "are asked for again after an outage", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.tell(window(4096))
		f.failWith(unreachable)
		<-b.ask("x")
		f.tell(window(16384))
		f.failWith(nil)
		time.Sleep(time.Minute)
		check(t, window(16384), b.Known("a"))
	})
	runWithPool(t, "hold the window that a refusal named", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.failWith(&llm.OverflowError{Window: 2048, PromptTokens: 3000})
		_, err := b.Client("a", Caller{}).Complete(t.Context(), asking("x"), nil)
		overflow, _ := errors.AsType[*llm.OverflowError](err)
		check(t, 3000, overflow.PromptTokens)
		check(t, window(2048), b.capabilities())
		check(t, 2, f.questions)
		check(t, "x", f.seen())
		time.Sleep(refusalTTL)
		check(t, llm.Capabilities{}, b.capabilities())
	})
	runWithPool(t, "are the fallback's while it serves", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "m", Fallback: "b"}).failWith(unreachable)
		f := b.add("b", api.ModelSpec{ContextWindow: 3000})
		<-b.ask("x")
		check(t, window(3000), b.capabilities())
		for reported, want := range map[int]int{4096: 3000, 2048: 2048} {
			f.tell(window(reported))
			time.Sleep(capabilitiesTTL)
			check(t, window(want), b.capabilities())
		}
	})
	for concurrency, want := range map[int][]time.Duration{
		0: {0, 0, time.Second}, 8: {0, 0, time.Second}, 1: {0, time.Second, 2 * time.Second},
	} {
		runWithPool(t, "limit the calls to the slots", func(t *testing.T, b *rig) {
			f := b.add("a", api.ModelSpec{Concurrency: concurrency})
			f.tell(llm.Capabilities{Slots: 2})
			b.ask("1")
			b.ask("2")
			<-b.ask("3")
			check(t, want, f.at)
		})
	}
}

func TestTools(t *testing.T) {
	runWithPool(t, "are not sent to a model that takes none, until it does", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.tell(llm.Capabilities{Tools: new(false)})
		check(t, llm.ToolsUnsupported, <-b.start(t.Context(), Caller{}, withTools("tools")))
		check(t, "m", <-b.ask("plain"))
		check(t, "plain", f.seen())
		f.tell(llm.Capabilities{Tools: new(true)})
		time.Sleep(Recheck)
		check(t, llm.ToolsUnsupported, b.CheckTools("a", "").Reason)
		synctest.Wait()
		check(t, true, b.CheckTools("a", "") == nil)
	})
	runWithPool(t, "a refusal of them is remembered, and leaves the Model up", func(t *testing.T, b *rig) {
		f := b.add("a", api.ModelSpec{Model: "m"})
		f.failWith(&llm.OutageError{Reason: llm.ToolsUnsupported})
		check(t, llm.ToolsUnsupported, <-b.start(t.Context(), Caller{}, withTools("1")))
		check(t, llm.ToolsUnsupported, <-b.start(t.Context(), Caller{}, withTools("2")))
		check(t, "1", f.seen())
		check(t, true, b.Down("a") == nil)
	})
	runWithPool(t, "are checked on the fallback while it serves", func(t *testing.T, b *rig) {
		b.add("a", api.ModelSpec{Model: "m", Fallback: "b"}).failWith(unreachable)
		b.add("b", api.ModelSpec{Model: "small"}).tell(llm.Capabilities{Tools: new(false)})
		check(t, llm.ToolsUnsupported, <-b.start(t.Context(), Caller{}, withTools("x")))
		check(t, `model "b": small takes no tools; `+advice[llm.ToolsUnsupported], b.CheckTools("a", "").Error())
	})
}
