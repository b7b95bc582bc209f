package server

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"time"

	"leather/api"
	"leather/internal/work/step"
	"leather/store"
)

// These bound the reply, as a loop of curings has no end. A stage is three steps, and takes two searches.
const maxLineage, maxDistance = 200, 24

// maxAgentSteps is how many runs of one run's steps are shown, so that a long list leaves room for the later stages.
const maxAgentSteps = 12

// Lineage is the reply to GET lineage: all that a record came from, and all that came of it.
type Lineage struct {
	Nodes []LineageNode `json:"nodes"`
	Edges []LineageEdge `json:"edges"`
	// More is set if the farthest were left out.
	More bool `json:"more,omitempty"`

	// recalled holds, by name, what a record came from according to its product. That bridges one that is gone.
	recalled map[string][]api.Ref
	// makers holds the run that made each artifact, by its name. That bridges an artifact that is gone.
	makers map[string]string
}

// LineageNode is a hide, a run or an artifact.
type LineageNode struct {
	api.Ref
	// Distance is negative for what came before.
	Distance int       `json:"distance"`
	At       time.Time `json:"at,omitzero"`
	Detail   string    `json:"detail,omitempty"`
	Phase    api.Phase `json:"phase,omitempty"`
	// Gone is set for one that has expired or was deleted.
	Gone bool `json:"gone,omitempty"`
}

// LineageEdge says that one record was made of another.
type LineageEdge struct {
	From string `json:"from"`
	To   string `json:"to"`
}

func (s *Server) lineage(w http.ResponseWriter, r *http.Request) error {
	kind, err := findKind(r.PathValue("kind"))
	if err != nil {
		return err
	}
	if !slices.Contains([]string{api.KindHide, api.KindRun, api.KindArtifact}, kind.Name) {
		return Refuse(http.StatusBadRequest, "only hides, runs and artifacts have a lineage")
	}
	read, ref := s.opts.Store.Read(r.Context()), api.Ref{Kind: kind.Name, Name: r.PathValue("name")}
	if _, err := s.objects.one(read, ref); err != nil {
		return err
	}
	found := Lineage{
		Nodes: []LineageNode{{Ref: ref}}, Edges: []LineageEdge{}, recalled: map[string][]api.Ref{}, makers: map[string]string{},
	}
	for i := 0; i < len(found.Nodes); i++ {
		if err := s.extend(read, &found, i); err != nil {
			return err
		}
	}
	slices.SortStableFunc(found.Nodes, func(a, b LineageNode) int { return cmp.Compare(a.Distance, b.Distance) })
	return reply(w, http.StatusOK, found)
}

// extend describes a node, and adds those that are one step farther out.
func (s *Server) extend(r store.Reader, l *Lineage, i int) error {
	node := &l.Nodes[i]
	record, err := s.objects.one(r, node.Ref)
	node.Gone = errors.Is(err, store.ErrNotFound)
	if node.Gone {
		return l.bridge(r, *node)
	} else if err != nil {
		return err
	}
	node.At = record.Head().CreationTimestamp
	var origins, results []api.Ref
	switch o := record.(type) {
	case *api.Hide:
		node.Detail = o.HideKind
		origins = refs(api.KindArtifact, o.Details["artifact"])
		l.recalled[o.Details["artifact"]] = refs(api.KindRun, o.Details["run"])
		if origins == nil {
			origins = refs(api.KindRun, o.Details["run"])
		}
	case *api.Run:
		node.Detail = lineageDetail(o)
		node.Phase = o.Phase
		origins = refs(api.KindRun, o.Parent)
		if o.Step == "" { // The input of a step comes from its parent.
			origins = append(refs(api.KindHide, o.Hides...), origins...)
		}
	case *api.Artifact:
		node.Detail = o.Curing
		origins = refs(api.KindRun, o.Run)
		l.recalled[o.Run] = refs(api.KindHide, o.Hides...)
		if origins == nil {
			origins = refs(api.KindHide, o.Hides...) // an imported artifact has no run
		}
	}
	at := *node
	if at.Distance >= 0 {
		results, err = l.madeOf(r, record)
	}
	l.addOrigins(at, origins)
	l.addResults(at, results)
	return err
}

// bridge goes on past a record that is gone.
func (l *Lineage) bridge(r store.Reader, gone LineageNode) error {
	if gone.Distance < 0 {
		l.addOrigins(gone, l.recalled[gone.Name])
		return nil
	}
	run := cmp.Or(l.makers[gone.Name], gone.Name)
	artifacts, err := r.ArtifactsLeftBy(run)
	if err != nil || len(artifacts) > 0 {
		l.addResults(gone, refs(api.KindArtifact, artifacts...))
		return err
	}
	hides, err := refsOf(r.HidesFrom(run))
	l.addResults(gone, hides)
	return err
}

func (l *Lineage) addResults(of LineageNode, results []api.Ref) {
	for _, ref := range results {
		l.add(ref, of.Distance+1, LineageEdge{of.Name, ref.Name})
	}
}

// addOrigins adds what a node came from, unless the node itself came later than the record that was asked for.
func (l *Lineage) addOrigins(of LineageNode, origins []api.Ref) {
	if of.Distance > 0 {
		return
	}
	for _, ref := range origins {
		l.add(ref, of.Distance-1, LineageEdge{ref.Name, of.Name})
	}
}

func (l *Lineage) add(ref api.Ref, distance int, edge LineageEdge) {
	if !slices.ContainsFunc(l.Nodes, func(n LineageNode) bool { return n.Ref == ref }) {
		if len(l.Nodes) == maxLineage || distance > maxDistance {
			l.More = true
			return
		}
		l.Nodes = append(l.Nodes, LineageNode{Ref: ref, Distance: distance})
	}
	l.Edges = append(l.Edges, edge)
}

// madeOf returns what came straight of a record.
func (l *Lineage) madeOf(r store.Reader, record api.Named) ([]api.Ref, error) {
	switch o := record.(type) {
	case *api.Hide:
		expired, err := r.ExpiredRunsOn(o.Name, maxLineage)
		if err != nil {
			return nil, err
		}
		runs, err := r.RunsOn(o.Name, maxLineage)
		if o.HideKind != step.HideStepInput {
			runs = slices.DeleteFunc(runs, func(run *api.Run) bool { return run.Step != "" })
		}
		kept, err := refsOf(runs, err)
		return append(kept, refs(api.KindRun, expired...)...), err
	case *api.Run:
		l.makers[o.Artifact] = o.Name
		children, err := refsOf(r.Runs(store.RunFilter{Page: store.Page{Limit: maxLineage}, Parent: o.Name}))
		if o.Agent == "" && len(children) > maxAgentSteps {
			children, l.More = children[:maxAgentSteps], true
		}
		if err != nil || o.Artifact != "" {
			return append(refs(api.KindArtifact, o.Artifact), children...), err
		}
		hides, err := refsOf(r.HidesFrom(o.Name))
		return append(hides, children...), err
	case *api.Artifact:
		return refsOf(r.HidesFrom(o.Run))
	}
	return nil, nil
}

func refs(kind string, names ...string) (found []api.Ref) {
	for _, name := range names {
		if name != "" {
			found = append(found, api.Ref{Kind: kind, Name: name})
		}
	}
	return found
}

func refsOf[T api.Named](records []T, err error) (found []api.Ref, _ error) {
	for _, record := range records {
		found = append(found, record.Ref())
	}
	return found, err
}

// lineageDetail returns the words under a run's name in a lineage.
func lineageDetail(run *api.Run) string {
	switch {
	case run.Step != "":
		return run.Step + ": " + run.Agent
	case run.Agent == "" && run.Owner.Name != "":
		return run.Owner.String()
	}
	return run.Agent
}
