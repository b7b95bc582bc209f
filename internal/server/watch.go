package server

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/store"
)

// recordLag is how much older than the one stored before it a record may be dated, as clocks get set back.
const recordLag = 2 * time.Second

// watcher reports how the objects that a query picks differ from its last look.
// Like a controller it sees states, so changes in quick succession are one event.
type watcher struct {
	*Server
	query
	stream
	request *http.Request
	// from is the version that the caller already knows, or 0.
	from int64
	seen map[string]api.Named
	// since is where the next look at records starts.
	since time.Time
}

func (s *Server) watch(w http.ResponseWriter, r *http.Request, q query) error {
	if s.opts.Live == nil {
		return Refuse(http.StatusServiceUnavailable, "%s", s.noServer())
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
	wt := &watcher{Server: s, query: q, stream: stream{w: w}, request: r, from: from}
	err := s.follow(ctx, &wt.stream, wt.look, topicsOf(q.kind)...)
	if err != nil && wt.started {
		_ = wt.send(WatchEvent[any]{Failed, s.status(err)}) // the stream ends either way
		return nil
	}
	return err
}

func topicsOf(kind *api.Kind) []store.Topic {
	switch {
	case kind.Name == api.KindEvent:
		return []store.Topic{store.Events}
	case kind.Name == api.KindApproval:
		return []store.Topic{store.Approvals}
	case kind.Name == api.KindNode:
		return []store.Topic{store.Nodes}
	case kind.Record:
		return []store.Topic{store.Records}
	case slices.Contains([]string{api.KindCuring, api.KindQueue, api.KindLifecycle}, kind.Name):
		return []store.Topic{store.Resources, store.Records} // their counters follow the runs
	}
	return []store.Topic{store.Resources}
}

func (wt *watcher) emit(eventType string, obj api.Named) error {
	return wt.send(WatchEvent[any]{eventType, shaped(wt.request, wt.kind, obj)})
}

func (wt *watcher) look(r store.Reader) error {
	if wt.seen == nil {
		if err := wt.begin(r); err != nil {
			return err
		}
	}
	current, err := wt.current(r)
	if err != nil {
		return err
	}
	before := wt.seen
	wt.seen = make(map[string]api.Named, len(current))
	for _, obj := range current {
		name := obj.Head().Name
		if old := before[name]; old == nil {
			err = wt.emit(Added, obj)
		} else if old.Head().UID != obj.Head().UID {
			err = errors.Join(wt.emit(Deleted, old), wt.emit(Added, obj))
		} else if !reflect.DeepEqual(old, obj) {
			err = wt.emit(Modified, obj)
		}
		if err != nil {
			return err
		}
		wt.seen[name] = obj
		delete(before, name)
	}
	if wt.kind.Record && wt.kind.Name != api.KindNode {
		return nil // the rest have only grown old
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if err := wt.emit(Deleted, before[name]); err != nil {
			return err
		}
	}
	return nil
}

// current returns the resources, or else the records that are recent or can still change, oldest first.
func (wt *watcher) current(r store.Reader) ([]api.Named, error) {
	since := wt.since
	if err := wt.advance(r); err != nil {
		return nil, err
	}
	found, _, err := wt.matching(r, wt.query, store.Page{Since: since})
	if err != nil || !wt.kind.Record {
		return found, err
	}
	for _, old := range wt.seen {
		if !unfinished(old) || slices.ContainsFunc(found, func(obj api.Named) bool { return obj.Ref() == old.Ref() }) {
			continue
		}
		if obj, err := wt.one(r, old.Ref()); err == nil {
			found = append(found, obj)
		} else if !errors.Is(err, store.ErrNotFound) {
			return nil, err
		}
	}
	slices.Reverse(found)
	return found, nil
}

// advance moves since up to the newest record. The clock would not do: a record is dated
// before its commit, which a slow disk can hold up for any time.
func (wt *watcher) advance(r store.Reader) error {
	if !wt.kind.Record || wt.kind.Name == api.KindNode {
		return nil
	}
	newest, err := wt.stored(r, query{kind: wt.kind, fields: fields.Everything()}, store.Page{Limit: 1})
	if err != nil || len(newest) == 0 {
		return err
	}
	next := max(wt.since.UnixMicro(), versionOf(newest[0])-recordLag.Microseconds())
	wt.since = time.UnixMicro(min(next, time.Now().Add(-recordLag).UnixMicro()))
	return nil
}

func unfinished(record api.Named) bool {
	switch o := record.(type) {
	case *api.Run:
		return !o.Phase.Final()
	case *api.Approval:
		return o.State == api.ApprovalPending
	}
	return false
}

// begin brings the caller from what it knows to what a list would show now.
func (wt *watcher) begin(r store.Reader) error {
	wt.seen = map[string]api.Named{}
	if err := wt.advance(r); err != nil {
		return err
	}
	if wt.kind.Record && wt.from > 0 {
		wt.since = time.UnixMicro(min(wt.from, wt.since.UnixMicro()))
	}
	recent, _, err := wt.matching(r, wt.query, store.Page{Since: wt.since})
	if err != nil {
		return err
	}
	listed, listMeta, err := wt.page(r, wt.query)
	if err != nil {
		return err
	}
	if wt.kind.Record {
		for _, obj := range recent {
			if wt.from == 0 {
				wt.seen[obj.Head().Name] = obj // listed, or else past the list's limit
			} else if !slices.ContainsFunc(listed, func(o api.Named) bool { return o.Ref() == obj.Ref() }) {
				listed = append(listed, obj)
			}
		}
		slices.Reverse(listed)
	} else if err := wt.deletedSince(r); err != nil {
		return err
	}
	for _, obj := range listed {
		if wt.seen[obj.Head().Name] = obj; wt.from == 0 || versionOf(obj) > wt.from {
			if err := wt.emit(Added, obj); err != nil {
				return err
			}
		}
	}
	if !flag(wt.request, "sendInitialEvents") {
		return nil
	}
	end := metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: api.Version, Kind: wt.kind.Name}}
	end.ResourceVersion, end.Annotations = listMeta.ResourceVersion, map[string]string{metav1.InitialEventsAnnotationKey: "true"}
	return wt.send(WatchEvent[any]{bookmark, end})
}

func (wt *watcher) deletedSince(r store.Reader) error {
	if wt.from == 0 {
		return nil
	}
	changes, err := r.Changes(wt.from)
	for _, c := range changes {
		if err == nil && c.Deleted && c.Object.Head().Kind == wt.kind.Name && wt.matches(c.Object) {
			err = wt.emit(Deleted, c.Object)
		}
	}
	return err
}
