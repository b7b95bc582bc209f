// Package graph lays resources out as the graph that work moves through: from
// webhooks, workers and schedules, through queues and curings, to outputs.
package graph

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/store"
)

// kindOutput is the kind of a node that is no resource: a file, a URL or the artifacts.
const kindOutput = "Output"

// Graph has its nodes in the order in which to draw them.
type Graph struct {
	Nodes []*Node `json:"nodes"`
	Edges []*Edge `json:"edges"`
	// Elsewhere has the resources in trouble of which no node tells, such as a Source with a file that never loaded.
	Elsewhere []*Node `json:"elsewhere,omitempty"`
}

// Node is one place that work passes. A queue named PREFIX* stands for all whose names start so.
type Node struct {
	ID string `json:"id"`
	api.Ref
	Column int `json:"column"`
	// Group numbers the connected parts of the graph.
	Group int `json:"group"`
	// Declared is set if there is a resource of this kind and name.
	Declared bool                   `json:"declared,omitempty"`
	Ready    metav1.ConditionStatus `json:"ready"`
	Reason   string                 `json:"reason,omitempty"`
	Message  string                 `json:"message,omitempty"`
	// Cause is the end of the chain of resources that it waits for.
	Cause string `json:"cause,omitempty"`
	// Warning is what is amiss, with it or with what it uses, although it is ready.
	Warning string   `json:"warning,omitempty"`
	Detail  string   `json:"detail,omitempty"`
	Agent   string   `json:"agent,omitempty"`
	Steps   []string `json:"steps,omitempty"`
	api.Figures

	in, out []*Edge
}

// Edge leads to a higher column, unless it is Back and closes a cycle.
type Edge struct {
	From  string `json:"from"`
	To    string `json:"to"`
	Label string `json:"label,omitempty"`
	Back  bool   `json:"back,omitempty"`

	from, to *Node
}

type builder struct {
	Graph
	catalog api.Catalog
	byID    map[string]*Node
	// prefixes holds the name of each node that stands for many queues, without its star.
	prefixes map[string]bool
	// told holds the resources whose trouble a node names.
	told map[api.Ref]bool
}

// Of returns the graph of resources whose statuses are current, and of the queues that hold items.
func Of(catalog api.Catalog, holding []*store.Counts) Graph {
	b := &builder{
		Graph: Graph{Nodes: []*Node{}, Edges: []*Edge{}}, catalog: catalog,
		byID: map[string]*Node{}, prefixes: map[string]bool{}, told: map[api.Ref]bool{},
	}
	resources := api.All(catalog)
	slices.SortStableFunc(resources, func(x, y api.Object) int { return api.KindOf(x).FlowOrder - api.KindOf(y).FlowOrder })
	b.addConsumedQueues(resources)
	for _, obj := range resources {
		b.addStage(obj)
	}
	b.finishQueues(holding)
	b.addTrouble(resources)
	b.layOut()
	return b.Graph
}

// addStage adds a resource that is part of the flow, with its edges.
func (b *builder) addStage(obj api.Object) {
	stage, ok := api.StageOf(obj, b.catalog)
	if !ok || stage.OnlyLinked {
		return
	}
	n := b.resource(obj.Ref())
	if input := api.Reads(obj); input != (api.Input{}) {
		b.connect(b.inputNode(input), n, "")
	}
	for _, link := range stage.From {
		b.connect(b.linked(n, link), n, link.Label)
	}
	for _, link := range stage.To {
		b.connect(n, b.linked(n, link), link.Label)
	}
}

// linked returns the node at the other end of a link.
func (b *builder) linked(n *Node, link api.Link) *Node {
	switch {
	case link.Output != "":
		output, _ := b.node("output/"+n.ID+"/"+link.Output, api.Ref{Kind: kindOutput, Name: link.Output})
		return output
	case link.Resource != api.Ref{}:
		return b.resource(link.Resource)
	}
	return b.queue(link.Queue)
}

func (b *builder) node(id string, ref api.Ref) (n *Node, isNew bool) {
	if known := b.byID[id]; known != nil {
		return known, false
	}
	n = &Node{ID: id, Ref: ref, Ready: metav1.ConditionTrue}
	b.byID[id] = n
	b.Nodes = append(b.Nodes, n)
	return n, true
}

// resource returns the node of a resource, which may be missing.
func (b *builder) resource(ref api.Ref) *Node {
	n, isNew := b.node(ref.String(), ref)
	if !isNew {
		return n
	}
	obj := b.catalog.Get(ref)
	if obj == nil {
		n.Ready = metav1.ConditionFalse
		n.Reason = "NotFound"
		n.Message = ref.String() + " does not exist; add it, or correct what names it"
		return n
	}
	stage, _ := api.StageOf(obj, b.catalog)
	n.Declared, n.Detail, n.Agent, n.Warning, n.Figures = true, stage.Detail, stage.Agent, stage.Warning, stage.Figures
	n.Steps = stage.Steps
	n.setConditions(obj)
	return n
}

// connect makes one edge of all that join two nodes.
func (b *builder) connect(from, to *Node, label string) {
	if i := slices.IndexFunc(from.out, func(e *Edge) bool { return e.to == to }); i >= 0 {
		if e := from.out[i]; e.Label != label {
			e.Label = strings.Trim(e.Label+", "+label, ", ")
		}
		return
	}
	e := &Edge{From: from.ID, To: to.ID, Label: label, from: from, to: to}
	b.Edges = append(b.Edges, e)
	from.out = append(from.out, e)
	to.in = append(to.in, e)
}
