// Package graph lays resources out as the graph that work moves through: from
// webhooks, workers and schedules, through queues and curings, to outputs.
package graph

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/work/intake"
	"leather/store"
)

// kindOutput is the kind of a node that is no resource: a file, a URL or the artifacts.
const kindOutput = "Output"

// Graph has its nodes in the order in which to draw them.
type Graph struct {
	Nodes []*Node `json:"nodes"`
	Edges []*Edge `json:"edges"`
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
	// Warning is what is amiss although it is ready.
	Warning string `json:"warning,omitempty"`
	Detail  string `json:"detail,omitempty"`
	Agent   string `json:"agent,omitempty"`
	Depth   int    `json:"depth,omitempty"`
	Running int    `json:"running,omitempty"`
	Parked  int    `json:"parked,omitempty"`
	Dead    int    `json:"dead,omitempty"`
	Done    int64  `json:"done,omitempty"`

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
	// stems holds the name of each node that stands for many queues, without its star.
	stems map[string]bool
}

// Of returns the graph of resources whose statuses are current, and of the queues that hold items.
func Of(catalog api.Catalog, holding []*store.Counts) Graph {
	b := &builder{Graph: Graph{[]*Node{}, []*Edge{}}, catalog: catalog, byID: map[string]*Node{}, stems: map[string]bool{}}
	b.addConsumedQueues()
	for _, kind := range []string{api.KindWebhook, api.KindRoute, api.KindWorker, api.KindLifecycle, api.KindCuring} {
		for _, obj := range catalog.List(kind) {
			switch n := b.resource(obj.Ref()); o := obj.(type) {
			case *api.Webhook:
				b.webhook(n, o)
			case *api.Route:
				b.route(n, o)
			case *api.Worker:
				n.Detail, n.Done = cmp.Or(o.Spec.Path, "every "+o.Spec.Interval.String()), o.Status.Items
				b.connect(n, b.queue(o.Spec.Output.Queue), "")
			case *api.Lifecycle:
				b.lifecycle(n, o)
			case *api.Curing:
				b.curing(n, o)
			}
		}
	}
	b.finishQueues(holding)
	b.layOut()
	return b.Graph
}

func (b *builder) node(id string, ref api.Ref) (n *Node, isNew bool) {
	if n = b.byID[id]; n != nil {
		return n, false
	}
	n = &Node{ID: id, Ref: ref, Ready: metav1.ConditionTrue}
	b.byID[id], b.Nodes = n, append(b.Nodes, n)
	return n, true
}

// resource returns the node of a resource, which may be missing.
func (b *builder) resource(ref api.Ref) *Node {
	n, isNew := b.node(ref.String(), ref)
	if obj := b.catalog.Get(ref); isNew && obj == nil {
		n.Ready, n.Reason, n.Message = metav1.ConditionFalse, "NotFound", ref.String()+" does not exist; add it, or correct what names it"
	} else if isNew {
		n.Declared = true
		n.takeStatus(obj)
	}
	return n
}

func (n *Node) takeStatus(obj api.Object) {
	if notifier, ok := obj.(*api.Notifier); ok {
		n.Depth = notifier.Status.Pending
	}
	for _, c := range obj.CommonStatus().Conditions {
		switch {
		case c.Type == api.Ready && c.Status != metav1.ConditionTrue:
			n.Ready, n.Reason, n.Message = c.Status, c.Reason, c.Message
		case c.Type == api.Synced && c.Status == metav1.ConditionFalse, c.Type == api.Degraded && c.Status == metav1.ConditionTrue:
			n.Warning = c.Message
		}
	}
}

func (b *builder) output(of *Node, name, label string) {
	n, _ := b.node("output/"+of.ID+"/"+name, api.Ref{Kind: kindOutput, Name: name})
	b.connect(of, n, label)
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
	b.Edges, from.out, to.in = append(b.Edges, e), append(from.out, e), append(to.in, e)
}

func (b *builder) webhook(n *Node, w *api.Webhook) {
	n.Detail, n.Done = api.WebhookPath(w), w.Status.Accepted
	if len(w.Spec.Sync) == 0 && n.Warning == "" && !slices.ContainsFunc(b.catalog.List(api.KindRoute), func(r api.Object) bool {
		return r.(*api.Route).Spec.Match.Source == sourceOf(w)
	}) {
		n.Warning = "no Route matches the source " + sourceOf(w)
	}
}

func sourceOf(w *api.Webhook) string { return cmp.Or(w.Spec.Source, w.Name) }

func (b *builder) route(n *Node, r *api.Route) {
	match := r.Spec.Match
	n.Detail = cmp.Or(match.When, "source "+match.Source)
	for _, obj := range b.catalog.List(api.KindWebhook) {
		if sourceOf(obj.(*api.Webhook)) == match.Source {
			b.connect(b.resource(obj.Ref()), n, match.EventType)
		}
	}
	if queue, err := intake.QueueOf(b.catalog, r); err == nil {
		b.connect(n, b.queue(queue), "")
	} else {
		b.connect(n, b.resource(api.Ref{Kind: api.KindCuring, Name: r.Spec.Curing}), "")
	}
}

func (b *builder) lifecycle(n *Node, l *api.Lifecycle) {
	n.Agent, n.Detail, n.Running, n.Done = l.Spec.Agent, cmp.Or(l.Spec.Schedule, "agent "+l.Spec.Agent), l.Status.Running, l.Status.Runs
	if l.Spec.QueueInput != "" {
		b.connect(b.queue(l.Spec.QueueInput), n, "")
	}
	b.outputs(n, l.Spec.Output)
}

func (b *builder) outputs(n *Node, outputs []api.Output) {
	for _, o := range outputs {
		label := ""
		if o.On != "" && o.On != api.OnAlways {
			label = "on " + o.On
		}
		switch o.Type {
		case api.OutputQueue:
			b.connect(n, b.queue(o.Queue), label)
		case api.OutputNotify:
			b.connect(n, b.resource(api.Ref{Kind: api.KindNotifier, Name: o.Backend}), label)
		case api.OutputArtifact:
			b.output(n, "artifacts", label)
		case api.OutputFile:
			b.output(n, o.Path, label)
		default:
			b.output(n, o.Type, label) // a URL may hold a key
		}
	}
}

func (b *builder) curing(n *Node, c *api.Curing) {
	s, out := c.Status, c.Spec.Output
	n.Agent, n.Detail = c.Spec.Agent, "agent "+c.Spec.Agent
	n.Depth, n.Running, n.Parked, n.Dead, n.Done = s.Depth, s.Running, s.Parked, s.Dead, s.Done
	b.connect(b.consumedBy(c), n, "")
	otherwise := ""
	for _, branch := range out.Branches {
		b.connect(n, b.queue(branch.Queue), branch.When)
		otherwise = "otherwise"
	}
	if out.Queue != "" {
		b.connect(n, b.queue(out.Queue), otherwise)
	} else {
		b.output(n, "artifacts", otherwise)
	}
	if out.Notify != "" {
		b.outputs(n, []api.Output{{Type: api.OutputNotify, Backend: out.Notify, On: out.On}})
	}
	if l := api.Lookup[*api.Lifecycle](b.catalog, api.KindLifecycle, c.Spec.Lifecycle); l != nil {
		b.outputs(n, l.Spec.Output)
	}
}
