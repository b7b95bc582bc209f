package metrics

import (
	"slices"

	"github.com/prometheus/client_golang/prometheus"
)

// The types of a metric.
const (
	counter   = "counter"
	gauge     = "gauge"
	histogram = "histogram"
)

// Definition describes a metric, for scrapes and for the reference.
type Definition struct {
	Name, Type, Help string
	Labels           []string
}

// definitions has each metric below, in the order of the reference.
var definitions []Definition

var (
	queueDepth   = define("queue_depth", gauge, "Items that wait.", "queue")
	queueRunning = define("queue_running", gauge, "Items that a run is working on.", "queue")
	queueParked  = define("queue_parked", gauge, "Items whose run waits for an approval.", "queue")
	queueAge     = define("queue_oldest_age_seconds", gauge, "Age of the item at the head of the queue, or 0.", "queue")
	deadLetters  = define("dead_letters", gauge, "Items that were given up on, by the queue that they came from.", "queue")
	itemsDropped = define("items_dropped_total", counter,
		"Items that flow control has deduplicated, debounced or superseded, over all nodes and restarts.", "curing", "reason")
	outboxDepth = define("outbox_depth", gauge, "Deliveries that wait.")
	outboxAge   = define("outbox_oldest_age_seconds", gauge, "Age of the oldest delivery that waits, or 0.")

	runs = define("runs_total", counter,
		"Attempts at runs: succeeded, failed, cancelled, parked, or postponed by an outage or a shutdown.", "agent", "outcome")
	runTime      = define("run_duration_seconds", histogram, "Time of the attempts that succeeded or failed, less waits for approvals.", "agent")
	runsInFlight = define("runs_in_flight", gauge, "Runs at work now, those of subagents and agent steps included.")
	pipelineRuns = define("pipeline_runs_total", counter,
		"Attempts at runs of steps, by how they ended.", "curing", "lifecycle", "outcome")
	steps = define("steps_total", counter,
		"Attempts at steps and their elements, by how they ended.", "curing", "lifecycle", "step", "outcome")
	stepTime = define("step_duration_seconds", histogram,
		"Time of the steps and elements that succeeded or failed, less waits for approvals.", "curing", "lifecycle", "step")

	tokens = define("tokens_total", counter,
		"The input and output tokens of models, estimated where a server reports none.", "agent", "model", "type")
	modelCalls = define("model_calls_total", counter,
		"Calls of a Model: ok, error, outage, overflow, timeout or interrupted.", "model", "outcome")
	modelTime = define("model_call_duration_seconds", histogram, "Time that a Model took to reply.", "model")
	modelWait = define("model_wait_duration_seconds", histogram, "Time that a call waited for its turn at a Model.", "model")
	toolCalls = define("tool_calls_total", counter, "Calls of a tool: ok, error, or what cut the call short.", "tool", "outcome")
	toolTime  = define("tool_call_duration_seconds", histogram, "Time of the calls that reached a tool.", "tool")

	reconciles        = define("reconciles_total", counter, "Passes of the controllers: ready, waiting or error.", "kind", "outcome")
	reconcileTime     = define("reconcile_duration_seconds", histogram, "Time of a controller's pass.", "kind")
	statements        = define("store_statements_total", counter, "SQL statements that this server has run.")
	resourceReady     = define("resource_ready", gauge, "1 if the resource is Ready.", "kind", "name")
	resourceSuspended = define("resource_suspended", gauge,
		"1 if the resource is suspended, and so not Ready on purpose.", "kind", "name")
	serverReady = define("ready", gauge, "1 while the server takes work and its store answers.")
	buildInfo   = define("build_info", gauge, "Always 1, with the version.", "version")
)

// Definitions returns every metric of leather's own.
func Definitions() []Definition { return slices.Clone(definitions) }

func define(name, metricType, help string, labels ...string) Definition {
	d := Definition{Name: "leather_" + name, Type: metricType, Help: help, Labels: labels}
	definitions = append(definitions, d)
	return d
}

// report sends one series whose value is read at the time of the scrape. It leaves out one whose labels are not UTF-8.
func (d Definition) report(out chan<- prometheus.Metric, value float64, labels ...string) {
	valueType := prometheus.GaugeValue
	if d.Type == counter {
		valueType = prometheus.CounterValue
	}
	desc := prometheus.NewDesc(d.Name, d.Help, d.Labels, nil)
	if metric, err := prometheus.NewConstMetric(desc, valueType, value, labels...); err == nil {
		out <- metric
	}
}
