package server

import (
	"maps"
	"reflect"
	"slices"

	"leather/api"
	"leather/internal/serve/wire"
	"leather/store"
)

// recordWatcher follows the store's sequence of changes to records.
type recordWatcher struct {
	watch *watcher
	// anyPhase is the query in any phase or state, since a record is followed after it has left those.
	anyPhase query
	// version is where the next look starts.
	version int64
	// sent holds the records that the caller knows, for as long as a later look may find them again.
	sent map[string]api.Named
}

func (w *recordWatcher) look(r store.Reader) error {
	// The version is read first, so that the next look misses nothing.
	version, err := r.RecordVersion()
	if err != nil {
		return err
	}
	if w.sent == nil {
		err = w.begin(r, version)
	} else if version != w.version {
		err = w.sendChanges(r)
	}
	if err != nil {
		return err
	}
	w.version = version
	maps.DeleteFunc(w.sent, func(_ string, record api.Named) bool {
		return !unfinished(record) && record.Head().ResourceVersion <= version
	})
	return nil
}

func (w *recordWatcher) sendChanges(r store.Reader) error {
	changed, _, err := w.watch.objects.matching(r, w.anyPhase, store.Page{ChangedAfter: w.version})
	if err != nil {
		return err
	}
	for _, record := range slices.Backward(changed) {
		if err := w.send(record); err != nil {
			return err
		}
	}
	return nil
}

// send reports a record once it matches, and from then on each change up to its end.
func (w *recordWatcher) send(record api.Named) error {
	// A query by name ignores the page, and so finds its record at every look.
	if record.Head().ResourceVersion <= w.version {
		return nil
	}
	name := record.Head().Name
	old, known := w.sent[name]
	if !known && !w.watch.matches(record) {
		return nil
	}
	w.sent[name] = record
	if !known {
		return w.watch.emit(wire.Added, record)
	}
	// A step in a run's journal raises its version, and may change nothing that the caller sees.
	old.Head().ResourceVersion = record.Head().ResourceVersion
	if !unfinished(old) || reflect.DeepEqual(old, record) {
		return nil
	}
	return w.watch.emit(wire.Modified, record)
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
func (w *recordWatcher) begin(r store.Reader, current int64) (err error) {
	w.anyPhase = w.watch.query
	w.anyPhase.fields, err = w.watch.fields.Transform(func(field, value string) (string, string, error) {
		if field == "phase" || field == "state" {
			return "", "", nil
		}
		return field, value, nil
	})
	if err != nil {
		return err
	}
	// A version that lies ahead comes from another store, such as the one before a restore.
	if w.watch.from == 0 || w.watch.from > current {
		return w.sendList(r)
	}
	return w.resume(r)
}

func (w *recordWatcher) sendList(r store.Reader) error {
	listed, listMeta, err := w.watch.objects.page(r, w.watch.query)
	if err != nil {
		return err
	}
	w.sent = map[string]api.Named{}
	for _, record := range slices.Backward(listed) {
		w.sent[record.Head().Name] = record
		if err := w.watch.emit(wire.Added, record); err != nil {
			return err
		}
	}
	return w.watch.endInitial(listMeta)
}

// resume sends the matching records that have changed since the caller's list.
func (w *recordWatcher) resume(r store.Reader) error {
	from := w.watch.from
	// Changes are read last, so that one which is made meanwhile is among them or is left to the next look.
	open, err := allUnfinished(r, w.watch.kind.Name)
	if err != nil {
		return err
	}
	changed, _, err := w.watch.objects.matching(r, w.watch.query, store.Page{ChangedAfter: from})
	if err != nil {
		return err
	}
	created, err := w.watch.objects.stored(r, w.watch.query, store.Page{CreatedAfter: from})
	if err != nil {
		return err
	}
	eventTypes := map[string]string{}
	for _, record := range changed {
		eventTypes[record.Head().Name] = wire.Modified
	}
	for _, record := range created {
		eventTypes[record.Head().Name] = wire.Added
	}
	w.sent = map[string]api.Named{}
	for _, record := range open {
		if w.watch.matches(record) {
			w.sent[record.Head().Name] = record
		}
	}
	for _, record := range slices.Backward(changed) {
		name := record.Head().Name
		w.sent[name] = record
		if record.Head().ResourceVersion <= from {
			continue
		}
		if err := w.watch.emit(eventTypes[name], record); err != nil {
			return err
		}
	}
	return nil
}

// allUnfinished returns the records of a kind that can still change.
func allUnfinished(r store.Reader, kind string) ([]api.Named, error) {
	switch kind {
	case api.KindRun:
		return named(r.Runs(store.RunFilter{Open: true}))
	case api.KindApproval:
		return named(r.Approvals(store.ApprovalFilter{State: api.ApprovalPending}))
	}
	return nil, nil
}
