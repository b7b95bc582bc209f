package server

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/store"
)

// recordLag is how much older than the one stored before it a record may be dated, as clocks get set back.
const recordLag = 2 * time.Second

// recordWatcher looks only at the records that are recent or can still change.
// It goes by their dates, as SQLite gives out a deleted row's number again.
type recordWatcher struct {
	*watcher
	// wide is the query in any phase or state, since a record may come to match.
	wide query
	// newest names the last record stored, and since is where the next look starts.
	newest string
	since  time.Time
}

func (wt *recordWatcher) look(r store.Reader) error {
	if wt.seen == nil {
		if err := wt.begin(r); err != nil {
			return err
		}
	}
	newest, since := wt.newest, wt.since
	err := wt.advance(r)
	var found []api.Named
	if err == nil && wt.newest != newest {
		if found, _, err = wt.matching(r, wt.wide, store.Page{Since: since}); err == nil {
			wt.forgetAllBut(found)
		}
	}
	if err == nil {
		found, err = wt.withUnfinished(r, found)
	}
	if err != nil {
		return err
	}
	for _, obj := range slices.Backward(found) {
		if old := wt.seen[obj.Head().Name]; old != nil && wt.matches(old) {
			if !reflect.DeepEqual(old, obj) {
				err = wt.emit(Modified, obj)
			}
		} else if wt.matches(obj) {
			err = wt.emit(Added, obj)
		}
		if err != nil {
			return err
		}
		wt.seen[obj.Head().Name] = obj
	}
	return nil
}

// advance moves since up to the newest record. The clock would not do: a record is dated
// before its commit, which a slow disk can hold up for any time.
func (wt *recordWatcher) advance(r store.Reader) error {
	newest, err := wt.stored(r, query{kind: wt.kind, fields: fields.Everything()}, store.Page{Limit: 1})
	if err != nil || len(newest) == 0 {
		return err
	}
	head := newest[0].Head()
	next := max(wt.since.UnixMicro(), head.CreationTimestamp.Add(-recordLag).UnixMicro())
	wt.newest, wt.since = head.Name, time.UnixMicro(min(next, time.Now().Add(-recordLag).UnixMicro()))
	return nil
}

func byName(records []api.Named) map[string]api.Named {
	all := make(map[string]api.Named, len(records))
	for _, obj := range records {
		all[obj.Head().Name] = obj
	}
	return all
}

// forgetAllBut drops the finished records that have grown old.
func (wt *recordWatcher) forgetAllBut(recent []api.Named) {
	keep := byName(recent)
	maps.DeleteFunc(wt.seen, func(name string, old api.Named) bool { return keep[name] == nil && !unfinished(old) })
}

// withUnfinished adds, as they are now, the other records that had not finished.
func (wt *recordWatcher) withUnfinished(r store.Reader, found []api.Named) ([]api.Named, error) {
	fresh := byName(found)
	for name, old := range wt.seen {
		if !unfinished(old) || fresh[name] != nil {
			continue
		}
		switch obj, err := wt.one(r, old.Ref()); {
		case errors.Is(err, store.ErrNotFound):
			delete(wt.seen, name)
		case err != nil:
			return nil, err
		default:
			found = append(found, obj)
		}
	}
	return found, nil
}

// unfinishedStates are, by kind, the states in which a record can still change.
var unfinishedStates = map[string][]fields.Set{
	api.KindRun:      {{"phase": string(api.Running)}, {"phase": string(api.Waiting)}, {"phase": string(api.Parked)}},
	api.KindApproval: {{"state": api.ApprovalPending}},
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
func (wt *recordWatcher) begin(r store.Reader) error {
	if err := wt.takeStock(r); err != nil {
		return err
	}
	listed, listMeta, err := wt.page(r, wt.query)
	if err != nil {
		return err
	}
	if wt.from > 0 {
		later, _, err := wt.matching(r, wt.query, store.Page{Since: time.UnixMicro(wt.from)})
		if err != nil {
			return err
		}
		fresh := byName(later)
		listed = append(later, slices.DeleteFunc(listed, func(obj api.Named) bool { return fresh[obj.Head().Name] != nil })...)
	}
	for _, obj := range slices.Backward(listed) {
		if wt.seen[obj.Head().Name] = obj; wt.from == 0 || obj.Head().CreationTimestamp.UnixMicro() > wt.from {
			err = wt.emit(Added, obj)
		} else if versionOf(obj) > wt.from {
			err = wt.emit(Modified, obj)
		}
		if err != nil {
			return err
		}
	}
	return wt.endInitial(listMeta)
}

// takeStock notes the records that later looks will come upon, whether or not a list would show them.
func (wt *recordWatcher) takeStock(r store.Reader) (err error) {
	wt.wide = wt.query
	wt.wide.fields, err = wt.fields.Transform(func(field, value string) (string, string, error) {
		if field == "phase" || field == "state" {
			return "", "", nil
		}
		return field, value, nil
	})
	if err := errors.Join(err, wt.advance(r)); err != nil {
		return err
	}
	recent, _, err := wt.matching(r, wt.wide, store.Page{Since: wt.since})
	if err != nil {
		return err
	}
	wt.seen = byName(recent)
	for _, state := range unfinishedStates[wt.kind.Name] {
		q := wt.wide
		q.fields = fields.AndSelectors(q.fields, state.AsSelector())
		open, _, err := wt.matching(r, q, store.Page{})
		if err != nil {
			return err
		}
		maps.Copy(wt.seen, byName(open))
	}
	return nil
}
