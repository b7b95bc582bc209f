package server

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// watcher reports how the objects that a query picks differ from its last look.
// Like a controller it sees states, so changes in quick succession are one event.
type watcher struct {
	objects *lister
	query
	stream
	request *http.Request
	// from is the version that the caller already knows, or 0.
	from int64
	seen map[string]api.Named
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, q query) error {
	if s.opts.Live == nil {
		return Refuse(http.StatusServiceUnavailable, "%s", noServer(s.opts.Store))
	}
	params, ctx := r.URL.Query(), r.Context()
	from, errFrom := strconv.ParseInt(cmp.Or(params.Get("resourceVersion"), "0"), 10, 64)
	seconds, errSeconds := strconv.ParseInt(cmp.Or(params.Get("timeoutSeconds"), "0"), 10, 32)
	if errFrom != nil || errSeconds != nil {
		return Refuse(http.StatusBadRequest, "resourceVersion and timeoutSeconds are numbers")
	}
	if flag(r, "sendInitialEvents") {
		from = 0
	}
	if seconds > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
		defer cancel()
	}
	wt := &watcher{objects: s.objects, query: q, stream: stream{w: w}, request: r, from: from}
	look := wt.look
	if q.kind.Record && q.kind.Name != api.KindNode { // nodes are few, and they go
		look = (&recordWatcher{watch: wt}).look
	}
	err := s.follow(ctx, &wt.stream, look, s.objects.storageOf(q.kind).topics...)
	if err != nil && wt.started {
		_ = wt.send(wire.WatchEvent[any]{Type: wire.Failed, Object: s.status(err)}) // the stream ends either way
		return nil
	}
	return err
}

func (wt *watcher) emit(eventType string, obj api.Named) error {
	return wt.send(wire.WatchEvent[any]{Type: eventType, Object: shaped(wt.request, wt.kind, obj)})
}

func (wt *watcher) look(r store.Reader) error {
	if wt.seen == nil {
		if err := wt.begin(r); err != nil {
			return err
		}
	}
	current, _, err := wt.objects.matching(r, wt.query, store.Page{})
	if err != nil {
		return err
	}
	before := wt.seen
	wt.seen = make(map[string]api.Named, len(current))
	for _, obj := range current {
		name := obj.Head().Name
		if old := before[name]; old == nil {
			err = wt.emit(wire.Added, obj)
		} else if old.Head().UID != obj.Head().UID {
			if err := wt.emit(wire.Deleted, old); err != nil {
				return err
			}
			err = wt.emit(wire.Added, obj)
		} else if !reflect.DeepEqual(old, obj) {
			err = wt.emit(wire.Modified, obj)
		}
		if err != nil {
			return err
		}
		wt.seen[name] = obj
		delete(before, name)
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if err := wt.emit(wire.Deleted, before[name]); err != nil {
			return err
		}
	}
	return nil
}

// begin brings the caller from what it knows to what a list would show now.
func (wt *watcher) begin(r store.Reader) error {
	wt.seen, wt.limit = map[string]api.Named{}, 0 // every look takes in all
	listed, listMeta, err := wt.objects.page(r, wt.query)
	if err != nil {
		return err
	}
	if err := wt.deletedSince(r); err != nil {
		return err
	}
	for _, obj := range listed {
		wt.seen[obj.Head().Name] = obj
		if wt.from == 0 || versionOf(obj) > wt.from {
			if err := wt.emit(wire.Added, obj); err != nil {
				return err
			}
		}
	}
	return wt.endInitial(listMeta)
}

// endInitial says that the initial events are over, if the caller asked for them.
func (wt *watcher) endInitial(listMeta metav1.ListMeta) error {
	if !flag(wt.request, "sendInitialEvents") {
		return nil
	}
	end := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: api.Version, Kind: wt.kind.Name}}
	end.ResourceVersion, end.Annotations = listMeta.ResourceVersion, map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	return wt.send(wire.WatchEvent[any]{Type: wire.Bookmark, Object: end})
}

func (wt *watcher) deletedSince(r store.Reader) error {
	if wt.from == 0 || wt.kind.Record {
		return nil
	}
	changes, err := r.Changes(wt.from)
	for _, c := range changes {
		if err == nil && c.Deleted && c.Object.Head().Kind == wt.kind.Name && wt.matches(c.Object) {
			err = wt.emit(wire.Deleted, c.Object)
		}
	}
	return err
}
