package server

import (
	"errors"
	"net/http"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/spec/graph"
	"leather/store"
)

func (s *Server) flow(w http.ResponseWriter, r *http.Request) error {
	read := s.opts.Store.Read(r.Context())
	resources, err := s.objects.presented(read)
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
	declared := api.NewSet(resources...)
	existing, err := r.ExistingQueues(declared)
	if err != nil {
		return nil, err
	}
	queues := make([]api.Object, len(existing))
	for i, counts := range existing {
		queues[i] = declared.Get(api.Ref{Kind: api.KindQueue, Name: counts.Queue})
		if queues[i] == nil {
			queues[i] = impliedQueue(declared, counts.Queue)
		}
	}
	return queues, nil
}

func oneQueue(r store.Reader, name string) (api.Object, error) {
	ref := api.Ref{Kind: api.KindQueue, Name: name}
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

// impliedQueue has the limits of the nearest Queue above it, or else the defaults.
func impliedQueue(declared api.Catalog, name string) *api.Queue {
	queue := &api.Queue{Header: api.NewHeader(api.KindQueue, name)}
	api.Default(queue)
	ready := api.Condition{
		Type: api.Ready, Status: metav1.ConditionTrue, Reason: api.ReasonReady, Message: "no Queue declares it, and it needs none",
	}
	if above := api.QueueLimits(declared, name); above != nil {
		queue.Spec = above.Spec
		ready.Message = "has the limits of " + above.Ref().String()
		if api.IsSuspended(above) {
			ready.Status = metav1.ConditionFalse
			ready.Reason = api.ReasonSuspended
			ready.Message = above.Ref().String() + " is suspended"
		}
	}
	queue.Status.Conditions = []api.Condition{ready}
	return queue
}
