package main

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"leather/internal/dev/modeltest"
)

func pipeline(t *trial) error {
	echoes, err := t.echoRate()
	if err != nil {
		return err
	}
	n := t.size(1000)
	f, err := t.workFlood(workspace{chained: true}, instant, n)
	if err != nil {
		return err
	}
	t.report("items through two stages, against E/12", f.perSecond, perSecond, atLeast(echoes/12))
	t.report("SQL statements for each, with reads", f.statements/float64(n), decimal, atMost(20))
	t.report("peak memory", f.cost.peakMB, megabytes, under(80))
	t.note("CPU for each", ms(f.cost.cpu)/float64(n), cpuMillis)
	return nil
}

// tools is the pipeline with a call of shell-mcp in each stage.
func tools(t *trial) error {
	echoes, err := t.echoRate()
	if err != nil {
		return err
	}
	var echoed atomic.Int64
	callFirst := func(ctx context.Context, req modeltest.Request, item int) modeltest.Message {
		mark := fmt.Sprint("bench-item-", item)
		if req.Last().Role != "tool" {
			call := modeltest.ToolCall{ID: "call", Name: echoTool, Arguments: `{"item":"` + mark + `"}`}
			return modeltest.Message{Role: "assistant", ToolCalls: []modeltest.ToolCall{call}}
		}
		if strings.HasSuffix(strings.TrimSpace(req.Last().Content), "echoed "+mark) {
			echoed.Add(1)
		}
		return instant(ctx, req, item)
	}
	n := t.size(500)
	w := workspace{chained: true, shellMCP: filepath.Join(filepath.Dir(t.bin), "shell-mcp")}
	f, err := t.workFlood(w, callFirst, n)
	if err != nil {
		return err
	}
	if echoed.Load() != int64(2*n) {
		return fmt.Errorf("%d of %d tool calls gave the right result", echoed.Load(), 2*n)
	}
	t.report("items with a tool call in each stage, against E/44", f.perSecond, perSecond, atLeast(echoes/44))
	t.note("CPU for each, without the tool's", ms(f.cost.cpu)/float64(n), cpuMillis)
	return nil
}

// flooded is what it took to work a flood of items.
type flooded struct {
	// perSecond is from the first webhook to the last model call.
	perSecond  float64
	cost       usage
	statements float64
}

const statementsMetric = "leather_store_statements_total"

func (t *trial) workFlood(w workspace, answer script, n int) (f flooded, err error) {
	s, err := t.serve(w, answer)
	if err != nil {
		return f, err
	}
	before, err := s.metric(statementsMetric, "")
	if err != nil {
		return f, err
	}
	began := time.Now()
	f.cost, err = s.cost(func() error { return s.work(n) })
	if err != nil {
		return f, err
	}
	f.perSecond = rate(n, s.model.lastCall().Sub(began))
	after, err := s.metric(statementsMetric, "")
	f.statements = after - before
	return f, err
}

// latency sends one item at a time.
func latency(t *trial) error {
	s, err := t.serve(workspace{chained: true}, instant)
	if err != nil {
		return err
	}
	var pickups, handoffs []time.Duration
	for range t.size(30) {
		if err := t.pause(); err != nil {
			return err
		}
		sent := time.Now()
		final, err := s.probe()
		if err != nil {
			return err
		}
		first, _ := s.model.visit(firstStage, s.sent)
		pickups, handoffs = append(pickups, first.at.Sub(sent)), append(handoffs, final.at.Sub(first.at))
	}
	t.report("from webhook to the first call, p50", percentile(pickups, 50), millis, under(3))
	t.report("between stages, p50", percentile(handoffs, 50), millis, under(2))
	return nil
}

// probe sends an item, and waits until the final stage asks the model about it.
func (s *server) probe() (v visit, err error) {
	item, err := s.send(s.ctx)
	if err != nil {
		return v, err
	}
	err = s.until("an item to reach the model", func() (ok bool) {
		v, ok = s.model.visit(finalStage, item)
		return ok
	})
	return v, err
}
