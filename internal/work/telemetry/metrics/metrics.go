// Package metrics counts what a server does, for Prometheus. Every label takes
// its values from the resources that exist or from a list with a limit, so that
// no input and no model can make series without end.
package metrics

import (
	"cmp"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"leather/api"
	"leather/store"
)

// The outcomes of an attempt at a run.
const (
	Succeeded = "succeeded"
	Failed    = "failed"
	Cancelled = "cancelled"
	Parked    = "parked"
	// Postponed is an outage or a shutdown, which spends no attempt.
	Postponed = "postponed"
)

const (
	// maxNames bounds the tools, and the queues that no resource names. The rest count as overflow.
	maxNames = 200
	overflow = "(other)"
)

// Metrics is a server's counters. The methods that count do nothing on nil.
type Metrics struct {
	store   *store.Store
	catalog api.Catalog

	inFlight                                            prometheus.Gauge
	runs, tokens, modelCalls, toolCalls, reconciles     *prometheus.CounterVec
	runTime, modelTime, modelWait, toolTime, reconciled *prometheus.HistogramVec
	pipelines, steps                                    *prometheus.CounterVec
	stepTime                                            *prometheus.HistogramVec
	all                                                 []prometheus.Collector

	mu sync.Mutex
	// labelled are the resources that have series.
	labelled map[api.Ref]bool
	tools    names
}

// New returns counters at zero.
func New(st *store.Store, catalog api.Catalog) *Metrics {
	m := &Metrics{store: st, catalog: catalog, labelled: map[api.Ref]bool{}, tools: names{}}
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
		m.all = append(m.all, c)
		return c
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
		m.all = append(m.all, h)
		return h
	}
	// A small local model may take many minutes.
	slow := []float64{.01, .05, .25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900}
	m.runs = counter("leather_runs_total", "Attempts at runs, by how they ended.", "agent", "outcome")
	m.runTime = histogram("leather_run_duration_seconds", "Time of the attempts that succeeded or failed.", slow, "agent")
	m.pipelines = counter("leather_pipeline_runs_total", "Attempts at runs of steps, by how they ended.",
		"curing", "lifecycle", "outcome")
	m.steps = counter("leather_steps_total", "Attempts at steps and their elements, by how they ended.",
		"curing", "lifecycle", "step", "outcome")
	m.stepTime = histogram("leather_step_duration_seconds", "Time of the steps and elements that succeeded or failed.", slow,
		"curing", "lifecycle", "step")
	m.tokens = counter("leather_tokens_total", "Tokens sent to models and received from them.", "agent", "model", "type")
	m.modelCalls = counter("leather_model_calls_total", "Calls of a Model, by how they ended.", "model", "outcome")
	m.modelTime = histogram("leather_model_call_duration_seconds", "Time that a Model took to reply.", slow, "model")
	m.modelWait = histogram("leather_model_wait_duration_seconds", "Time that a call waited for its turn at a Model.", slow, "model")
	m.toolCalls = counter("leather_tool_calls_total", "Calls of a tool, by how they ended.", "tool", "outcome")
	m.toolTime = histogram("leather_tool_call_duration_seconds", "Time of the calls that reached a tool.", slow, "tool")
	m.reconciles = counter("leather_reconciles_total", "Passes of the controllers, by what they found.", "kind", "outcome")
	m.reconciled = histogram("leather_reconcile_duration_seconds", "Time of a controller's pass.",
		[]float64{.001, .01, .1, 1, 10}, "kind")
	m.inFlight = prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "leather_runs_in_flight", Help: "Runs at work now, those of subagents and agent steps included.",
	})
	m.all = append(m.all, m.inFlight)
	return m
}

// RunBegan counts an attempt as in flight until [Metrics.RunEnded].
func (m *Metrics) RunBegan() {
	if m != nil {
		m.inFlight.Inc()
	}
}

// RunEnded counts an attempt.
func (m *Metrics) RunEnded(agent, outcome string, took time.Duration) {
	if m == nil {
		return
	}
	defer m.label(api.KindAgent, agent)
	m.inFlight.Dec()
	m.runs.WithLabelValues(agent, outcome).Inc()
	if outcome == Succeeded || outcome == Failed {
		m.runTime.WithLabelValues(agent).Observe(took.Seconds())
	}
}

// PipelineEnded is [Metrics.RunEnded] for a run of steps.
func (m *Metrics) PipelineEnded(owner api.Ref, outcome string) {
	if m == nil {
		return
	}
	defer m.label(owner.Kind, owner.Name)
	curing, lifecycle := ownerLabels(owner)
	m.inFlight.Dec()
	m.pipelines.WithLabelValues(curing, lifecycle, outcome).Inc()
}

// StepEnded counts an attempt at a step, or at one of its elements.
func (m *Metrics) StepEnded(owner api.Ref, step, outcome string, took time.Duration) {
	if m == nil {
		return
	}
	defer m.label(owner.Kind, owner.Name)
	curing, lifecycle := ownerLabels(owner)
	m.steps.WithLabelValues(curing, lifecycle, step, outcome).Inc()
	if outcome == Succeeded || outcome == Failed {
		m.stepTime.WithLabelValues(curing, lifecycle, step).Observe(took.Seconds())
	}
}

// ownerLabels leaves one of the two empty, which to Prometheus is no label.
func ownerLabels(owner api.Ref) (curing, lifecycle string) {
	if owner.Kind == api.KindCuring {
		return owner.Name, ""
	}
	return "", owner.Name
}

// Spent counts the tokens of a reply.
func (m *Metrics) Spent(agent, model string, u api.Usage) {
	if m == nil {
		return
	}
	m.tokens.WithLabelValues(agent, model, "input").Add(float64(max(u.PromptTokens, 0)))
	m.tokens.WithLabelValues(agent, model, "output").Add(float64(max(u.CompletionTokens, 0)))
	m.label(api.KindAgent, agent)
	m.label(api.KindModel, model)
}

// ModelCalled counts a call. fault is empty, or one of a few words.
func (m *Metrics) ModelCalled(model, fault string, waited, took time.Duration) {
	if m == nil {
		return
	}
	defer m.label(api.KindModel, model)
	m.modelCalls.WithLabelValues(model, outcome(fault)).Inc()
	if fault == "" {
		m.modelWait.WithLabelValues(model).Observe(waited.Seconds())
		m.modelTime.WithLabelValues(model).Observe(took.Seconds())
	}
}

// ToolCalled counts a call. took is 0 for one that did not reach the tool.
func (m *Metrics) ToolCalled(tool, fault string, took time.Duration) {
	if m == nil {
		return
	}
	m.mu.Lock()
	tool = m.tools.admit(tool)
	m.mu.Unlock()
	m.toolCalls.WithLabelValues(tool, outcome(fault)).Inc()
	if took > 0 {
		m.toolTime.WithLabelValues(tool).Observe(took.Seconds())
	}
}

// Reconciled counts a controller's pass.
func (m *Metrics) Reconciled(kind, outcome string, took time.Duration) {
	m.reconciles.WithLabelValues(kind, outcome).Inc()
	m.reconciled.WithLabelValues(kind).Observe(took.Seconds())
}

func outcome(fault string) string { return cmp.Or(fault, "ok") }

// label notes that a resource has series. The first time, it drops those of
// deleted ones, so that they do not pile up in a server that nobody scrapes.
func (m *Metrics) label(kind, name string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if ref := (api.Ref{Kind: kind, Name: name}); !m.labelled[ref] {
		m.forgetDeleted()
		m.labelled[ref] = true
	}
}

// forgetDeleted is called with mu held.
func (m *Metrics) forgetDeleted() {
	for ref := range m.labelled {
		if m.catalog.Get(ref) != nil {
			continue
		}
		delete(m.labelled, ref)
		for _, c := range m.all {
			if vec, ok := c.(interface{ DeletePartialMatch(prometheus.Labels) int }); ok {
				vec.DeletePartialMatch(prometheus.Labels{strings.ToLower(ref.Kind): ref.Name})
			}
		}
	}
}

// names is a set of label values with a limit.
type names map[string]bool

func (n names) admit(name string) string {
	name = strings.ToValidUTF8(name, "\uFFFD")
	if !n[name] && len(n) >= maxNames {
		return overflow
	}
	n[name] = true
	return name
}
