package store

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

// opened is a store with the test that it fails.
type opened struct {
	*Store
	t *testing.T
}

func openIn(t *testing.T, dir string) opened {
	t.Helper()
	return openAt(t, Location{Dir: dir})
}

func openAt(t *testing.T, at Location) opened {
	t.Helper()
	s, err := at.Open(t.Context())
	o := opened{s, t}
	o.must(err)
	t.Cleanup(func() { o.must(s.Close()) })
	return o
}

func (o opened) must(err error) {
	o.t.Helper()
	if err != nil {
		o.t.Fatal(err)
	}
}

func (o opened) equal(want, got any) {
	o.t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		o.t.Errorf("(-want +got):\n%s", diff)
	}
}

func (o opened) write(fn func(*txn) error) {
	o.t.Helper()
	o.must(o.update(o.t.Context(), fn))
}

func (o opened) names() (names []string) {
	o.t.Helper()
	all, err := o.Read(o.t.Context()).Resources("")
	o.must(err)
	for _, obj := range all {
		names = append(names, obj.Head().Name)
	}
	return names
}

func putQueue(name string) func(*txn) error {
	return func(tx *txn) error {
		return tx.putResource(&api.Queue{Header: api.NewHeader(api.KindQueue, name)})
	}
}

// putThenFail is a write that fails after it has changed something.
func putThenFail(tx *txn) error {
	if err := putQueue("failed")(tx); err != nil {
		return err
	}
	return errors.New("no")
}

func TestOpenMakesAPrivateStoreThatLasts(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "a b?#%20é", "state")
	s := openIn(t, dir)
	s.write(putQueue("q"))
	for name, want := range map[string]os.FileMode{".": 0o700, FileName: 0o600, FileName + "-wal": 0o600} {
		info, err := os.Stat(filepath.Join(dir, name))
		s.must(err)
		s.equal(want, info.Mode().Perm())
	}
	s.must(s.Close())
	if s.update(t.Context(), putQueue("late")) == nil {
		t.Error("a closed store took a write")
	}
	s.equal([]string{"q"}, openIn(t, dir).names())
}

func TestFirstOpensCanRace(t *testing.T) { onEachEngine(t, firstOpensCanRace) }

func firstOpensCanRace(t *testing.T, at Location) {
	errs := make([]error, 4)
	var opening sync.WaitGroup
	for i := range errs {
		opening.Go(func() {
			s, err := at.Open(t.Context())
			errs[i] = err
			if err == nil {
				writeErr := s.update(t.Context(), putQueue(fmt.Sprint(i)))
				closeErr := s.Close()
				errs[i] = errors.Join(writeErr, closeErr)
			}
		})
	}
	opening.Wait()
	s := openAt(t, at)
	s.must(errors.Join(errs...))
	s.equal([]string{"0", "1", "2", "3"}, s.names())
}

func TestOpenRefusesAndLeavesAlone(t *testing.T) {
	for want, spoil := range map[string]func(path string) error{
		"format 999, newer than": func(path string) error {
			db, err := sql.Open("sqlite", path)
			if err != nil {
				return err
			}
			_, err = db.Exec(`INSERT INTO format VALUES (999)`)
			return errors.Join(err, db.Close())
		},
		"not a database": func(path string) error { return os.WriteFile(path, []byte(strings.Repeat("notes\n", 200)), 0o600) },
	} {
		s := openIn(t, t.TempDir())
		path := filepath.Join(s.Dir(), FileName)
		s.must(s.Close())
		s.must(spoil(path))
		before, _ := os.ReadFile(path)
		_, err := Open(t.Context(), s.Dir())
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), s.Dir()) {
			t.Errorf("error = %v, want %q and the directory", err, want)
		}
		after, _ := os.ReadFile(path)
		s.equal(true, string(before) == string(after))
	}
}

func TestTheLockNamesItsHolder(t *testing.T) {
	o, dir := opened{t: t}, t.TempDir()
	unlock, err := Lock(dir, "leather serve")
	o.must(err)
	_, err = Lock(dir, "another")
	locked, ok := errors.AsType[*LockedError](err)
	if !ok || !strings.HasPrefix(locked.Holder, fmt.Sprintf("leather serve (pid %d,", os.Getpid())) {
		t.Errorf("error = %v", err)
	}
	unlock()
	unlock, err = Lock(dir, "another")
	o.must(err)
	unlock()
}

func TestWritesThatArriveTogetherFailAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release := openIn(t, t.TempDir()), make(chan struct{})
		writes := []func(*txn) error{
			func(tx *txn) error { <-release; return putQueue("first")(tx) },
			putThenFail,
			func(tx *txn) error { _ = putQueue("panicked")(tx); panic("boom") },
			func(tx *txn) error { return putQueue("last")(tx) },
		}
		stored := make([]bool, len(writes))
		var writing sync.WaitGroup
		for i, write := range writes {
			writing.Go(func() { stored[i] = s.update(t.Context(), write) == nil })
			synctest.Wait()
		}
		close(release)
		writing.Wait()
		s.equal([]bool{true, false, false, true}, stored)
		s.equal([]string{"first", "last"}, s.names())
	})
}

func TestWritesThatArriveTogetherShareTheirStatements(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, release := openIn(t, t.TempDir()), make(chan struct{})
		s.write(putQueue("q"))
		before := s.Statements()
		var writing sync.WaitGroup
		for i := range 10 {
			writing.Go(func() {
				_ = s.update(t.Context(), func(tx *txn) error {
					<-release
					if i == 5 {
						return errors.New("refused before any change")
					}
					return tx.enqueue(&api.Item{Queue: "q"})
				})
			})
			synctest.Wait()
		}
		close(release)
		writing.Wait()
		s.equal(int64(len([]string{"BEGIN", "INSERT", "COMMIT"})), s.Statements()-before)
		counts, err := s.Read(t.Context()).Count(Selector{Queue: "q"})
		s.must(err)
		s.equal(9, counts.Waiting)
	})
}

func TestAResourceKeepsItsStatusUntilItIsDeleted(t *testing.T) {
	onEachEngine(t, resourceKeepsItsStatus)
}

func resourceKeepsItsStatus(t *testing.T, at Location) {
	s, ref := openAt(t, at), api.Ref{Kind: api.KindQueue, Name: "q"}
	read := s.Read(t.Context())
	get := func() api.Object {
		obj, err := read.Resource(ref)
		s.must(err)
		return obj
	}
	s.write(putQueue("q"))
	first, observed := get(), get()
	observed.CommonStatus().ObservedGeneration = 5
	digest := func() string {
		sum, err := read.SpecDigest()
		s.must(err)
		return sum
	}
	declared := digest()
	s.write(func(tx *txn) error {
		if err := tx.putStatus(observed); err != nil {
			return err
		}
		return tx.putResource(first)
	})
	s.equal(int64(5), get().CommonStatus().ObservedGeneration)
	s.equal(first.Head().UID, get().Head().UID)
	s.equal(declared, digest())
	first.(*api.Queue).Spec.Concurrency = 7
	s.write(func(tx *txn) error { return tx.putResource(first) })
	s.equal(false, declared == digest())

	version := get().Head().ResourceVersion
	s.write(func(tx *txn) error {
		if err := tx.deleteResource(ref); err != nil {
			return err
		}
		return tx.putStatus(observed)
	})
	changes, err := read.Changes(version)
	s.must(err)
	s.equal(true, len(changes) == 1 && changes[0].Deleted)
	_, err = read.Resource(ref)
	s.equal(true, errors.Is(err, ErrNotFound))

	s.write(putQueue("q"))
	s.equal(int64(0), get().CommonStatus().ObservedGeneration)
	s.equal(false, first.Head().UID == get().Head().UID)
}

func TestWatchersWakeForTheirTopicAndForOtherProcesses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := openIn(t, t.TempDir())
		resources, stop := s.Watch(Resources)
		events, stopEvents := s.Watch(Events)
		defer stopEvents()
		_ = s.update(t.Context(), putThenFail)
		time.Sleep(time.Minute)
		s.equal(0, len(resources))

		s.write(putQueue("a"))
		s.equal([]int{1, 0}, []int{len(resources), len(events)})
		<-resources
		stop()
		openIn(t, s.Dir()).write(putQueue("b"))
		time.Sleep(time.Second)
		s.equal([]int{0, 1}, []int{len(resources), len(events)})
	})
}

// start stores a run that has no items, and returns it with its header.
func (o opened) start(run api.Run, definition string) *api.Run {
	o.t.Helper()
	fresh := &NewRun{Run: run, Definition: NewBlob([]byte(definition))}
	o.must(o.Start(o.t.Context(), fresh))
	return &fresh.Run
}
