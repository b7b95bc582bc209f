package api

import (
	"time"

	"k8s.io/apimachinery/pkg/labels"
)

// The states of a [Node].
const (
	NodeLive = "Live"
	NodeLost = "Lost"
)

// Node is a server that works the store. Its labels are those of serve --node-label.
type Node struct {
	Header
	State   string    `json:"state" doc:"Live, or Lost once its lease has run out."`
	Leader  bool      `json:"leader" doc:"Whether it syncs git Sources, polls, judges gates and writes status."`
	Version string    `json:"version" doc:"The version of leather that it runs."`
	MaxRuns int       `json:"maxRuns,omitempty" doc:"The runs that it takes at once; 0 is no limit."`
	Renewed time.Time `json:"renewed,omitzero" doc:"When it last renewed its lease. Only on PostgreSQL."`
}

var nodeKind = &Kind{
	Name: KindNode, Record: true, make: func() Named { return new(Node) },
	Doc: "A server that works the store.",
	Columns: []Column{
		column("STATE", func(n *Node) string { return n.State }),
		column("ROLE", func(n *Node) string {
			if n.Leader {
				return "leader"
			}
			return ""
		}),
		column("LABELS", func(n *Node) string { return labels.Set(n.Labels).String() }),
		column("VERSION", func(n *Node) string { return n.Version }),
		wide(column("MAX-RUNS", func(n *Node) string { return limit(n.MaxRuns) })),
		wide(timeColumn("RENEWED", func(n *Node) time.Time { return n.Renewed })),
	},
}
