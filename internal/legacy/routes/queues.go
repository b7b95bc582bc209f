package routes

import (
	"context"
	"net/http"
	"strings"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/legacy/importer"
	"leather/internal/serve/server"
	"leather/store"
)

type queue struct {
	Name string         `json:"name"`
	Len  int            `json:"len"`
	Head *importer.Item `json:"head,omitempty"`
}

// queues lists those that hold anything, and those that a resource names.
func (l *Live) queues(r *http.Request) (any, error) {
	existing, err := l.Store.Read(r.Context()).ExistingQueues(l.Catalog)
	return convert(existing, func(c *store.Counts) queue { return queue{Name: c.Queue, Len: c.Waiting} }), err
}

// queue takes the verb from the end of the path, as a queue's name may hold slashes.
func (l *Live) queue(r *http.Request) (any, error) {
	name := r.PathValue("name")
	if err := api.CheckQueueName(name); err != nil {
		return nil, server.Refuse(http.StatusBadRequest, "%v", err)
	}
	if home, ok := strings.CutSuffix(name, "/requeue"); ok && r.Method == http.MethodPost {
		return l.requeue(r.Context(), home)
	}
	if r.Method != http.MethodDelete {
		return peekQueue(r.Context(), l.Store, name)
	}
	if r.URL.Query().Get("confirm") != "yes" {
		return nil, server.Refuse(http.StatusBadRequest, "add ?confirm=yes to delete what waits in %s", name)
	}
	drained, err := l.Store.DrainQueue(r.Context(), name)
	return map[string]int{"drained": drained}, err
}

func peekQueue(ctx context.Context, st *store.Store, name string) (queue, error) {
	counts, err := st.Read(ctx).Count(store.Selector{Queue: name})
	if err != nil {
		return queue{}, err
	}
	first, err := st.Read(ctx).Waiting(name, 1)
	q := queue{Name: name, Len: counts.Waiting}
	if len(first) > 0 {
		head := importer.ClassicItem(first[0].Item)
		q.Head = &head
	}
	return q, err
}

// requeue keeps the attempt counts, so that each item gets one more try.
func (l *Live) requeue(ctx context.Context, home string) (any, error) {
	moved, err := l.Store.RetryDeadLetters(ctx, home)
	return struct {
		Requeued int `json:"requeued"`
		// Failed stays null: all move, or none does.
		Failed *struct{} `json:"failed"`
	}{Requeued: moved}, err
}

type worker struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Interval string `json:"interval"`
	Queue    string `json:"queue"`
	LastPoll int64  `json:"last_poll_at"`
	QueueLen int    `json:"queue_len"`
}

func workerOf(ctx context.Context, st *store.Store, w *api.Worker) (worker, error) {
	counts, err := st.Read(ctx).Count(store.Selector{Queue: w.Spec.Output.Queue})
	shown := worker{
		Name: w.Name, Type: "http_poll", Interval: w.Spec.Interval.Std().String(),
		Queue: w.Spec.Output.Queue, LastPoll: unix(w.Status.LastPoll), QueueLen: counts.Waiting,
	}
	if w.Spec.Path != "" {
		shown.Type = "folder"
	}
	if w.Spec.IMAP != nil {
		shown.Type = "imap"
	}
	return shown, err
}

func (l *Live) workers(r *http.Request) (any, error) {
	workers := []worker{}
	for _, w := range all[*api.Worker](l.Catalog, api.KindWorker) {
		shown, err := workerOf(r.Context(), l.Store, w)
		if err != nil {
			return nil, err
		}
		workers = append(workers, shown)
	}
	return workers, nil
}

func (l *Live) cacheStats(*http.Request) (any, error) { return agent.CacheStats(l.Settings().CacheDir) }
