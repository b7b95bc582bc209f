package api

import "cmp"

// Route sends matching intake to a queue.
type Route = Resource[RouteSpec, RouteStatus]

// RouteSpec is what a route matches, and where it leads.
type RouteSpec struct {
	Match        Match        `json:"match" doc:"What the route takes."`
	HideKind     string       `json:"hideKind,omitempty" doc:"The kind of a webhook's hide, if this is its first match."`
	Curing       string       `json:"curing,omitempty" refers:"Curing" doc:"The Curing that the work is meant for. It is required, unless a queue is named."`
	Queue        string       `json:"queue,omitempty" refers:"Queue" doc:"The queue. Default: the curing's, or PREFIX/{{hide_id}} for its queuePrefix."`
	QueuePattern string       `json:"queuePattern,omitempty" refers:"Queue" doc:"A queue for each event, such as review/{{hide_id}}. It wins over queue."`
	Vars         JSONTemplate `json:"vars,omitempty" doc:"Values that every later stage reads as vars. Each is a template over input and item."`
	Order        int          `json:"order,omitempty" doc:"Routes are tried by rising order, then by name."`
	Suspension
}

// VariableBody is what a Route may call its input.
const VariableBody = "body"

// Match selects intake.
type Match struct {
	Source    string `json:"source" refers:"origin" required:"true" doc:"The source, exactly."`
	EventType string `json:"eventType,omitempty" doc:"The event type, exactly. Default: any but GitHub's ping."`
	When      string `json:"when,omitempty" doc:"An expression over input and item. body is another name for input."`
}

// RouteStatus is where the route leads.
type RouteStatus struct {
	Status
	Queue string `json:"queue,omitempty" doc:"The queue or pattern in use."`
	Held  int    `json:"held,omitempty" doc:"Items that wait until the route is resumed, or has a queue."`
}

func (s *RouteSpec) validate(c *checker) {
	if s.Curing == "" && s.Queue == "" && s.QueuePattern == "" {
		c.fail("spec.curing", "is required, unless queue or queuePattern is set")
	}
	c.vars("spec.vars", s.Vars)
	c.queue("spec.queue", s.Queue)
	c.queueTemplate("spec.queuePattern", s.QueuePattern)
}

func (s *RouteSpec) expressions() []Expression {
	list := &expressionList{variables: []string{ScopeInput, ScopeItem, VariableBody}}
	list.add("spec.match.when", ExprCondition, s.Match.When)
	for _, text := range s.Vars.strings() {
		list.add("spec.vars", Template, text)
	}
	return list.all
}

func (s *RouteSpec) references(refs *referenceList) { refs.need("spec.curing", KindCuring, s.Curing) }

// writes leaves out the default, which is the queue that the curing reads.
func (s *RouteSpec) writes() []QueueField {
	if s.QueuePattern != "" {
		return []QueueField{{"spec.queuePattern", s.QueuePattern}}
	}
	return []QueueField{{"spec.queue", s.Queue}}
}

// RouteQueue returns the queue, or the pattern, that a route leads to. It is empty while that depends on a missing Curing.
func RouteQueue(cat Catalog, r *Route) string {
	return cmp.Or(r.Spec.QueuePattern, r.Spec.Queue, CuringQueue(cat, r.Spec.Curing))
}

func routeStage(r *Route, cat Catalog) Stage {
	match := r.Spec.Match
	to := Link{Queue: RouteQueue(cat, r)}
	if to.Queue == "" {
		to.Resource = Ref{Kind: KindCuring, Name: r.Spec.Curing}
	}
	stage := Stage{Detail: cmp.Or(match.When, "source "+match.Source), To: []Link{to}}
	for _, w := range cat.List(KindWebhook) {
		if WebhookSource(w.(*Webhook)) == match.Source {
			stage.From = append(stage.From, Link{Resource: w.Ref(), Label: match.EventType})
		}
	}
	return stage
}

var routeKind = &Kind{
	Name: KindRoute, make: func() Named { return new(Route) },
	Doc:       "Sends matching intake to a queue.",
	FlowOrder: 2, stage: stageFunc(routeStage),
	Columns: []Column{
		column("SOURCE", func(r *Route) string { return r.Spec.Match.Source }),
		column("EVENT", func(r *Route) string { return cmp.Or(r.Spec.Match.EventType, "*") }),
		column("CURING", func(r *Route) string { return r.Spec.Curing }),
		column("QUEUE", func(r *Route) string { return cmp.Or(r.Spec.QueuePattern, r.Spec.Queue, r.Status.Queue) }),
		countColumn("HELD", func(r *Route) int { return r.Status.Held }),
		wide(column("WHEN", func(r *Route) string { return r.Spec.Match.When })),
	},
}
