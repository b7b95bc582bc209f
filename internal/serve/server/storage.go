package server

import (
	"leather/api"
	"leather/store"
)

// storage is how the objects of one kind are read.
type storage struct {
	get func(r store.Reader, name string) (api.Named, error)
	// list leaves to the store as much of the query as that has a filter for.
	list func(store.Reader, query, store.Page) ([]api.Named, error)
	// topics are woken when the objects may have changed.
	topics []store.Topic
}

func (l *lister) storageOf(kind *api.Kind) storage {
	if own, ok := l.storages[kind.Name]; ok {
		return own
	}
	resources := storage{
		get: func(r store.Reader, name string) (api.Named, error) {
			return r.Resource(api.Ref{Kind: kind.Name, Name: name})
		},
		list:   func(r store.Reader, _ query, _ store.Page) ([]api.Named, error) { return named(r.Resources(kind.Name)) },
		topics: []store.Topic{store.Resources},
	}
	if kind.CountsRuns {
		resources.topics = append(resources.topics, store.Records)
	}
	return resources
}

// newStorages returns the storage of each record, which has a table of its own, and of queues, which need no resource.
func (l *lister) newStorages() map[string]storage {
	records := []store.Topic{store.Records}
	listNodes := func(r store.Reader, _ query, p store.Page) ([]api.Named, error) { return named(l.nodes(r, p.Before)) }
	return map[string]storage{
		api.KindRun:      {getter(store.Reader.Run), listRuns, records},
		api.KindHide:     {getter(store.Reader.Hide), listHides, records},
		api.KindArtifact: {getter(store.Reader.Artifact), listArtifacts, records},
		api.KindEvent:    {getter(store.Reader.Event), listEvents, []store.Topic{store.Events}},
		api.KindApproval: {getter(store.Reader.Approval), listApprovals, []store.Topic{store.Approvals}},
		api.KindNode:     {getter(l.oneNode), listNodes, []store.Topic{store.Nodes}},
		api.KindQueue:    {getter(oneQueue), listQueues, []store.Topic{store.Resources, store.Records}},
	}
}

func listRuns(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return named(r.Runs(store.RunFilter{
		Page: p, Owner: api.Ref{Kind: q.exact("owner.kind"), Name: q.exact("owner.name")},
		Agent: q.exact("agent"), Phase: api.Phase(q.exact("phase")), Parent: q.exact("parent"),
	}))
}

func listHides(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return named(r.Hides(store.HideFilter{Page: p, Kind: q.exact("hideKind"), Source: q.exact("source")}))
}

func listArtifacts(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return named(r.Artifacts(store.ArtifactFilter{Page: p, Curing: q.exact("curing"), Agent: q.exact("agent"), Run: q.exact("run")}))
}

func listEvents(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return named(r.Events(q.ref("involvedObject"), p))
}

func listApprovals(r store.Reader, q query, p store.Page) ([]api.Named, error) {
	return named(r.Approvals(store.ApprovalFilter{Page: p, State: q.exact("state"), Run: q.exact("run")}))
}

func listQueues(r store.Reader, _ query, _ store.Page) ([]api.Named, error) {
	return named(allQueues(r))
}

func getter[T api.Named](get func(store.Reader, string) (T, error)) func(store.Reader, string) (api.Named, error) {
	return func(r store.Reader, name string) (api.Named, error) { return get(r, name) }
}

func named[T api.Named](objects []T, err error) ([]api.Named, error) {
	all := make([]api.Named, len(objects))
	for i, obj := range objects {
		all[i] = obj
	}
	return all, err
}
