package server

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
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
	// told holds unfinished records that the caller knows of, though they may match no more.
	told map[string]bool
}

func (wt *recordWatcher) look(r store.Reader) error {
	if wt.seen == nil {
		if err := wt.begin(r); err != nil {
			return err
		}
	}
	newest, since := wt.newest, wt.since
	err := wt.advance(r)
	if wt.since.Before(since) { // the clock was set back
		since = wt.since
	}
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
		if err := wt.report(obj); err != nil {
			return err
		}
	}
	return nil
}

// report tells of a record once it matches, and from then on of each change up to its end.
func (wt *recordWatcher) report(obj api.Named) error {
	name := obj.Head().Name
	old := wt.seen[name]
	if old != nil && (!unfinished(old) || reflect.DeepEqual(old, obj)) {
		return nil
	}
	told := wt.told[name] || old != nil && wt.matches(old)
	wt.seen[name] = obj
	if delete(wt.told, name); told && unfinished(obj) {
		wt.told[name] = true
	}
	if told {
		return wt.emit(Modified, obj)
	} else if wt.matches(obj) {
		return wt.emit(Added, obj)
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
			delete(wt.told, name)
		case err != nil:
			return nil, err
		default:
			found = append(found, obj)
		}
	}
	return found, nil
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
	listed, listMeta, err := wt.sinceList(r)
	if err != nil {
		return err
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

// sinceList returns a page. If the caller has one, it reaches back as far as that did.
func (wt *recordWatcher) sinceList(r store.Reader) ([]api.Named, metav1.ListMeta, error) {
	q := wt.query
	if wt.from == 0 || q.limit == 0 {
		return wt.page(r, q)
	}
	later, _, err := wt.matching(r, q, store.Page{Since: time.UnixMicro(wt.from + 1)})
	if err != nil {
		return nil, metav1.ListMeta{}, err
	}
	q.limit += len(later)
	listed, listMeta, err := wt.page(r, q)
	paged := byName(listed) // still newer ones may have pushed some off
	return append(listed, slices.DeleteFunc(later, func(obj api.Named) bool { return paged[obj.Head().Name] != nil })...), listMeta, err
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
	var open []api.Named
	if err == nil && wt.exact("metadata.name") == "" { // one with a name is found at any age
		open, err = allUnfinished(r, wt.kind.Name)
	}
	open = slices.DeleteFunc(open, func(obj api.Named) bool { return !wt.wide.matches(obj) })
	wt.seen, wt.told = byName(append(recent, open...)), map[string]bool{}
	return err
}
