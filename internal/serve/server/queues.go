package server

import (
	"errors"
	"maps"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/spec/graph"
	"leather/internal/work/intake"
	"leather/store"
)

func (s *Server) flow(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	resources, err := s.presented(read)
	if err != nil {
		return err
	}
	holding, err := read.Queues()
	if err != nil {
		return err
	}
	return reply(w, http.StatusOK, graph.Of(api.NewSet(resources...), holding))
}

// allQueues returns the Queue resources, and one made up for each other queue that is named or holds items.
func allQueues(r store.Reader) ([]api.Object, error) {
	resources, err := r.Resources("")
	if err != nil {
		return nil, err
	}
	holding, err := r.Queues()
	if err != nil {
		return nil, err
	}
	var names []string
	for _, counts := range holding {
		names = append(names, counts.Queue)
	}
	for _, obj := range resources {
		names = append(names, queuesNamed(obj)...)
	}
	declared := api.NewSet(resources...)
	set := maps.Clone(declared)
	for _, name := range names {
		ref := api.Ref{Kind: api.KindQueue, Name: name}
		if name != "" && !strings.Contains(name, "{{") && set[ref] == nil {
			set[ref] = impliedQueue(declared, name)
		}
	}
	return set.List(api.KindQueue), nil
}

func oneQueue(r store.Reader, ref api.Ref) (api.Object, error) {
	declared, notFound := r.Resource(ref)
	if !errors.Is(notFound, store.ErrNotFound) {
		return declared, notFound
	}
	all, err := allQueues(r)
	if err != nil {
		return nil, err
	}
	if queue := api.NewSet(all...)[ref]; queue != nil {
		return queue, nil
	}
	return nil, notFound
}

// queuesNamed may return empty names and patterns.
func queuesNamed(obj api.Object) (names []string) {
	switch spec := obj.SpecValue().(type) {
	case *api.CuringSpec:
		names = append(names, spec.Queue, spec.Output.Queue)
		for _, branch := range spec.Output.Branches {
			names = append(names, branch.Queue)
		}
	case *api.LifecycleSpec:
		names = append(names, spec.QueueInput)
		for _, output := range spec.Output {
			names = append(names, output.Queue)
		}
	case *api.WorkerSpec:
		names = append(names, spec.Output.Queue)
	case *api.RouteSpec:
		names = append(names, spec.Queue)
	}
	return names
}

// impliedQueue has the limits of the nearest Queue above it, or else the defaults.
func impliedQueue(declared api.Catalog, name string) *api.Queue {
	queue := &api.Queue{Header: api.NewHeader(api.KindQueue, name)}
	api.Default(queue)
	ready := api.Condition{Type: api.Ready, Status: metav1.ConditionTrue, Reason: api.ReasonReady, Message: "no Queue declares it, and it needs none"}
	if above := intake.Limits(declared, name); above != nil {
		queue.Spec, ready.Message = above.Spec, "has the limits of "+above.Ref().String()
		if api.IsSuspended(above) {
			ready.Status, ready.Reason, ready.Message = metav1.ConditionFalse, api.ReasonSuspended, above.Ref().String()+" is suspended"
		}
	}
	queue.Status.Conditions = []api.Condition{ready}
	return queue
}
