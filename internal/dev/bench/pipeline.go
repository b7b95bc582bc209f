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

// classicTools is the best rate of classic leather v0.5.1 in the tools scenario, where E was 12,000.
const classicTools = 130

func pipeline(t *trial) error {
	echoes, err := t.echoRate()
	if err != nil {
		return err
	}
	items, cost, err := t.throughput(workspace{chained: true}, instant, t.size(1000))
	if err != nil {
		return err
	}
	t.report("items through two stages, against E/12", items, perSecond, atLeast(echoes/12))
	t.report("peak memory", cost.peakMB, megabytes, under(80))
	t.note("CPU for each", ms(cost.cpu)/float64(t.size(1000)), cpuMillis)
	return nil
}

// tools is the pipeline with a call of shell-mcp in each stage.
func tools(t *trial) error {
	var echoed atomic.Int64
	callFirst := func(ctx context.Context, req modeltest.Request, item int) modeltest.Message {
		mark := fmt.Sprint("bench-item-", item)
		if req.Last().Role != "tool" {
			return modeltest.Message{Role: "assistant", ToolCalls: []modeltest.ToolCall{{ID: "call", Name: echoTool, Arguments: `{"item":"` + mark + `"}`}}}
		}
		if strings.HasSuffix(strings.TrimSpace(req.Last().Content), "echoed "+mark) {
			echoed.Add(1)
		}
		return instant(ctx, req, item)
	}
	n := t.size(500)
	items, cost, err := t.throughput(workspace{chained: true, shellMCP: filepath.Join(filepath.Dir(t.bin), "shell-mcp")}, callFirst, n)
	if err != nil {
		return err
	}
	if echoed.Load() != int64(2*n) {
		return fmt.Errorf("%d of %d tool calls gave the right result", echoed.Load(), 2*n)
	}
	t.report("items with a tool call in each stage", items, perSecond, atLeast(3*classicTools))
	t.note("CPU for each, without the tool's", ms(cost.cpu)/float64(n), cpuMillis)
	return nil
}

// throughput returns the rate of n items, from the first webhook to the last model call.
func (t *trial) throughput(w workspace, answer script, n int) (float64, usage, error) {
	s, err := t.serve(w, answer)
	if err != nil {
		return 0, usage{}, err
	}
	began := time.Now()
	cost, err := s.cost(func() error { return s.work(n) })
	return rate(n, s.model.lastCall().Sub(began)), cost, err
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
	t.report("between stages, p50", percentile(handoffs, 50), millis, under(3))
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
