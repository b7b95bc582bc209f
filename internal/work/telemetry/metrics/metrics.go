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
	// A small local model may take many minutes.
	slow := []float64{.01, .05, .25, 1, 2.5, 5, 10, 30, 60, 120, 300, 900}
	m.runs = m.newCounter(runs)
	m.runTime = m.newHistogram(runTime, slow)
	m.pipelines = m.newCounter(pipelineRuns)
	m.steps = m.newCounter(steps)
	m.stepTime = m.newHistogram(stepTime, slow)
	m.tokens = m.newCounter(tokens)
	m.modelCalls = m.newCounter(modelCalls)
	m.modelTime = m.newHistogram(modelTime, slow)
	m.modelWait = m.newHistogram(modelWait, slow)
	m.toolCalls = m.newCounter(toolCalls)
	m.toolTime = m.newHistogram(toolTime, slow)
	m.reconciles = m.newCounter(reconciles)
	m.reconciled = m.newHistogram(reconcileTime, []float64{.001, .01, .1, 1, 10})
	m.inFlight = prometheus.NewGauge(prometheus.GaugeOpts{Name: runsInFlight.Name, Help: runsInFlight.Help})
	m.all = append(m.all, m.inFlight)
	return m
}

func (m *Metrics) newCounter(d Definition) *prometheus.CounterVec {
	c := prometheus.NewCounterVec(prometheus.CounterOpts{Name: d.Name, Help: d.Help}, d.Labels)
	m.all = append(m.all, c)
	return c
}

func (m *Metrics) newHistogram(d Definition, buckets []float64) *prometheus.HistogramVec {
	h := prometheus.NewHistogramVec(prometheus.HistogramOpts{Name: d.Name, Help: d.Help, Buckets: buckets}, d.Labels)
	m.all = append(m.all, h)
	return h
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
