package main

import "leather/internal/work/telemetry/metrics"

func metricsPage() string {
	p := newPage("Metrics", "package metrics")
	p.paragraph("For how to scrape them, see [metrics and traces](../observability.md). " +
		"The usual `go_*` and `process_*` series are there too.\n" +
		"Counters start at zero with the server, and leave out what a command runs in its own process.")
	var rows [][]string
	for _, d := range metrics.Definitions() {
		rows = append(rows, []string{code(d.Name), d.Type, code(d.Labels...), prose(d.Help)})
	}
	p.table([]string{"Metric", "Type", "Labels", "Meaning"}, rows)
	p.paragraph("A queue such as `review/ID` counts under its prefix. A tool name that a model makes up counts as `(unknown)`.\n" +
		"Past 200 tools, or 200 queues that no resource names, the rest count as `(other)`.")
	return p.String()
}
