//go:build peers

package store

import (
	"bytes"
	"errors"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"leather/api"
	"leather/internal/dev/pgtest"
)

func TestMain(m *testing.M) {
	defer pgtest.Close()
	engines["postgres"] = onPostgres
	m.Run()
}

func onPostgres(t testing.TB) Location {
	return Location{Dir: t.TempDir(), URL: pgtest.URL(t)}
}

func (o opened) eventually(what string, done func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			o.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// fault happens once, to the first bytes from a client that hold text. Nothing of that connection is passed on afterwards.
type fault struct {
	text   string
	happen func(client, server net.Conn, data []byte)
}

// silence lasts until it is replaced, and swallows what every client sends.
var silence = new(fault)

// relay returns the same database behind a socket at which faults can be made to happen.
func relay(t *testing.T, at Location) (Location, *atomic.Pointer[fault]) {
	o, next := opened{t: t}, new(atomic.Pointer[fault])
	u, err := url.Parse(at.URL)
	o.must(err)
	dir, err := os.MkdirTemp("/tmp", "relay") //nolint:usetesting // a test's own directory is too long for a socket
	o.must(err)
	const socket = ".s.PGSQL.5432"
	l, err := net.Listen("unix", filepath.Join(dir, socket))
	o.must(err)
	t.Cleanup(func() { _, _ = l.Close(), os.RemoveAll(dir) })
	target := filepath.Join(u.Query().Get("host"), socket)
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			go pass(client, target, next)
		}
	}()
	u.RawQuery = url.Values{"host": {dir}, "port": {"5432"}}.Encode()
	at.URL = u.String()
	return at, next
}

func pass(client net.Conn, target string, next *atomic.Pointer[fault]) {
	defer client.Close()
	server, err := net.Dial("unix", target)
	if err != nil {
		return
	}
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_, _ = io.Copy(client, server)
		_, _ = client.Close(), server.Close()
	}()
	for data := make([]byte, 64<<10); ; {
		n, err := client.Read(data)
		if f := next.Load(); f == silence {
			n = 0
		} else if f != nil && bytes.Contains(data[:n], []byte(f.text)) && next.CompareAndSwap(f, nil) {
			f.happen(client, server, data[:n])
			<-ended
			return
		}
		_, _ = server.Write(data[:n])
		if err != nil {
			_ = server.Close()
			return
		}
	}
}

func TestACommitThatLosesItsConnectionSaysWhatHappened(t *testing.T) {
	t.Parallel()
	direct := onPostgres(t)
	at, next := relay(t, direct)
	s := openAt(t, at)
	s.write(putQueue("first"))
	// Commits are slow, so that a request to cancel one would always be in time.
	pgtest.Exec(t, direct.URL, `CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql
		AS 'BEGIN PERFORM pg_sleep(0.1); RETURN NEW; END';
		CREATE TRIGGER slow BEFORE INSERT ON process_commits FOR EACH ROW EXECUTE FUNCTION slow()`)
	commit := func(name string, sent bool) error {
		// Only the notification that goes with the commit names the channel.
		next.Store(&fault{"leather_", func(client, server net.Conn, data []byte) {
			if sent {
				// The connection ends when the answer cannot be passed on. Were it to end sooner,
				// the driver would ask the server to cancel the commit, and might be in time.
				_ = client.SetWriteDeadline(time.Unix(1, 0))
				_, _ = server.Write(data)
			} else {
				_, _ = client.Close(), server.Close()
			}
		}})
		return s.update(t.Context(), putQueue(name))
	}
	unavailableAndUnknown := func(err error) []bool {
		return []bool{errors.Is(err, ErrUnavailable), errors.Is(err, ErrCommitUnknown)}
	}
	s.must(commit("unanswered", true))
	s.equal([]bool{true, false}, unavailableAndUnknown(commit("unsent", false)))

	s.SkipOutcomeWait()
	stored, lost := commit("unanswered too", true), commit("unsent too", false)
	s.equal([]bool{true, true, true, true}, append(unavailableAndUnknown(stored), unavailableAndUnknown(lost)...))
	s.must(s.Resolve(t.Context(), stored))
	s.equal([]bool{true, false}, unavailableAndUnknown(s.Resolve(t.Context(), lost)))
	s.equal([]string{"first", "unanswered", "unanswered too"}, s.names())
}

func TestAFrozenWriterLosesItsTransaction(t *testing.T) {
	t.Parallel()
	for _, when := range []string{"between statements", "while sending"} {
		t.Run(when, func(t *testing.T) {
			t.Parallel()
			at := onPostgres(t)
			behind, next := relay(t, at)
			s, frozen := openAt(t, at), openAt(t, behind)
			frozen.write(putQueue("first"))
			holding, thaw, outcome := make(chan struct{}), make(chan struct{}), make(chan error)
			go func() {
				outcome <- frozen.update(t.Context(), func(tx *txn) error {
					close(holding)
					if when == "between statements" {
						<-thaw
					}
					next.Store(&fault{"too late", func(_, server net.Conn, data []byte) {
						start, _, _ := bytes.Cut(data, []byte("too late"))
						_, _ = server.Write(start)
					}})
					return putQueue("too late")(tx)
				})
			}()
			<-holding
			began := time.Now()
			s.write(putQueue("second"))
			t.Logf("the lock was free after %s", time.Since(began))
			close(thaw)
			s.equal(true, errors.Is(<-outcome, ErrUnavailable))
			next.Store(nil)
			frozen.write(putQueue("third"))
			s.equal([]string{"first", "second", "third"}, s.names())
		})
	}
}

func TestTheStoreOutlastsAnOutage(t *testing.T) {
	t.Parallel()
	server := pgtest.New(t)
	s := openAt(t, Location{Dir: t.TempDir(), URL: server.URL(t)})
	s.write(putQueue("before"))
	changed, stop := s.Watch(Events)
	defer stop()
	server.Crash()
	_, readErr := s.Read(t.Context()).Resources("")
	for _, err := range []error{readErr, s.update(t.Context(), putQueue("during"))} {
		if !errors.Is(err, ErrUnavailable) || strings.Contains(err.Error(), pgtest.Password) {
			t.Errorf("error = %v", err)
		}
	}
	s.eventually("the store to know", func() bool { return s.Unavailable() != nil })
	server.Start(t)
	s.await("the watcher", changed)
	s.write(putQueue("after"))
	s.equal([]string{"after", "before"}, s.names())
}

func TestACallEndsWhenTheDatabaseFallsSilent(t *testing.T) {
	t.Parallel()
	at, next := relay(t, onPostgres(t))
	s := openAt(t, at)
	s.write(putQueue("before"))
	next.Store(silence)
	_, err := s.Read(t.Context()).Resources("")
	s.equal([]bool{true, true}, []bool{errors.Is(err, ErrUnavailable), s.Unavailable() != nil})
	s.equal(true, errors.Is(s.update(t.Context(), putQueue("during")), ErrUnavailable))
	next.Store(nil)
	s.eventually("the database", func() bool { return s.Unavailable() == nil })
	s.write(putQueue("after"))
	s.equal([]string{"after", "before"}, s.names())
}

func TestSchemasOfOneDatabaseAreSeparateStores(t *testing.T) {
	t.Parallel()
	at := onPostgres(t)
	pgtest.Exec(t, at.URL, `CREATE SCHEMA other`)
	s, other := openAt(t, at), openAt(t, Location{URL: at.URL + "&search_path=other,public"})
	s.write(func(tx *txn) error {
		if err := other.update(t.Context(), putQueue("b")); err != nil {
			return err
		}
		return putQueue("a")(tx)
	})
	s.equal([][]string{{"a"}, {"b"}}, [][]string{s.names(), other.names()})
}

func TestARunIsReapedOnceItsProcessHasGone(t *testing.T) {
	t.Parallel()
	at := onPostgres(t)
	s, command := openAt(t, at), openAt(t, Location{Dir: t.TempDir(), URL: at.URL})
	_, err := command.LockRun("r")
	_, serveErr := command.RegisterServer()
	s.must(errors.Join(err, serveErr))
	command.write(func(tx *txn) error {
		return tx.startRun(&NewRun{Run: api.Run{Header: api.NewHeader(api.KindRun, "r")}, Definition: NewBlob(nil)})
	})
	state := func() []any {
		s.must(s.Reap(t.Context()))
		run, err := s.Read(t.Context()).Run("r")
		served, servedErr := s.HasServer(t.Context())
		s.must(errors.Join(err, servedErr))
		return []any{run.Phase, served}
	}
	s.equal([]any{api.Running, true}, state())
	s.must(command.Close())
	s.equal([]any{api.Cancelled, false}, state())
}

func TestAStoreMovesToPostgreSQLAndBack(t *testing.T) {
	t.Parallel()
	from, at, back := openIn(t, t.TempDir()), onPostgres(t), t.TempDir()
	from.write(fillForExpiry)
	from.write(putQueue("q"))
	for _, text := range append(awkward, "") {
		from.write(func(tx *txn) error {
			if err := tx.enqueue(&api.Item{Queue: "q", Error: text}); err != nil {
				return err
			}
			return tx.addArtifact(new(api.Artifact), NewBlob([]byte(text)))
		})
	}
	contents := func(s opened) (all []any) {
		r := s.Read(t.Context())
		runs, runsErr := r.Runs(RunFilter{})
		artifacts, artifactsErr := r.Artifacts(ArtifactFilter{})
		items, err := r.Waiting("q", 100)
		s.must(errors.Join(runsErr, artifactsErr, err))
		for _, it := range items {
			all = append(all, it.Item)
		}
		return append(all, runs, artifacts, s.names())
	}
	from.must(at.Restore(t.Context(), from.Store, false))
	from.equal(true, errors.Is(at.Restore(t.Context(), from.Store, false), ErrNotEmpty))
	from.must(at.Restore(t.Context(), from.Store, true))
	s := openAt(t, at)
	s.equal(contents(from), contents(s))
	if err := at.Restore(t.Context(), from.Store, true); err == nil || !strings.Contains(err.Error(), "is in use") {
		t.Errorf("error = %v", err)
	}
	s.write(func(tx *txn) error { return tx.enqueue(&api.Item{ID: "last", Queue: "q"}) })
	s.must(s.Backup(t.Context(), filepath.Join(back, FileName)))
	all := contents(openIn(t, back))
	s.equal(contents(s), all)
	s.equal("last", all[len(all)-4].(api.Item).ID)
}
