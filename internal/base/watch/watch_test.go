package watch

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/fsnotify/fsnotify"
	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, errs ...error) {
	t.Helper()
	for _, err := range errs {
		if err != nil {
			t.Fatal(err)
		}
	}
}

func write(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return os.WriteFile(path, []byte("x"), 0o600)
}

func repoint(link, target string) error {
	if err := os.Symlink(target, link+"_tmp"); err != nil {
		return err
	}
	return os.Rename(link+"_tmp", link)
}

func hint(t *testing.T, w *Watcher) {
	t.Helper()
	select {
	case <-w.C:
	case <-time.After(10 * time.Second):
		t.Fatal("no hint")
	}
}

func TestChangesGiveHints(t *testing.T) {
	for _, c := range []struct {
		name, dir string
		change    func() []error
		added     bool
	}{
		{"save in place", "v1", func() []error { return []error{write("v1/a")} }, false},
		{"save by rename", "v1", func() []error { return []error{write("v1/.a"), os.Rename("v1/.a", "v1/a")} }, false},
		{"ConfigMap swap", "v1", func() []error { return []error{repoint("v1/..data", "../v2")} }, false},
		{"repointed root", "root", func() []error { return []error{repoint("root", "v2")} }, true},
		{"repointed ancestor", "root/sub", func() []error { return []error{repoint("root", "v2")} }, true},
		{"renamed away", "v1", func() []error { return []error{os.Rename("v1", "old"), os.Rename("v2", "v1")} }, true},
		{"removed and made again", "v1", func() []error { return []error{os.RemoveAll("v1"), write("v1/a")} }, true},
		{"missing, under a dot name", ".new/deep", func() []error { return []error{write(".new/deep/a")} }, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Chdir(t.TempDir())
			must(t, write("v1/a"), write("v1/sub/a"), write("v2/sub/a"), os.Symlink("v1", "root"))
			w, dirs := New(), []string{c.dir}
			defer w.Close()
			if !w.Set(dirs) || w.Set(dirs) {
				t.Fatal("only the first Set should add")
			}
			must(t, w.Err())
			must(t, c.change()...)
			hint(t, w)
			// A hint can come in the middle of a change. A new directory that got the old one's inode then shows only after the next.
			for w.Set(dirs) != c.added {
				if !c.added {
					t.Fatal("Set added a watch")
				}
				hint(t, w)
			}
			must(t, write(c.dir+"/b"))
			hint(t, w)
			w.Set(nil)
			if len(w.events.WatchList()) > 0 {
				t.Errorf("still watching %v", w.events.WatchList())
			}
		})
	}
}

func TestWhatIsIgnored(t *testing.T) {
	root, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err, write(root+"/d/.env"), os.Symlink("loop", root+"/loop"))
	p := newPlan([]string{root + "/d", root + "/d/.env", root + "/later", root + "/loop"})
	for name, want := range map[string]bool{
		"d/a": true, "d/.a.swp": false, "d/..data": true, "d/.env": true, "later": true, "loop": true, "other": false,
	} {
		if got := p.cares(fsnotify.Event{Name: root + "/" + name, Op: fsnotify.Write}); got != want {
			t.Errorf("cares(%s) = %v", name, got)
		}
	}
	if p.cares(fsnotify.Event{Name: root + "/d/a", Op: fsnotify.Chmod}) {
		t.Error("a chmod gives a hint")
	}
}

func TestOverflowsAreDebouncedHints(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		faults, hints := make(chan error), make(chan struct{}, 1)
		defer close(faults)
		go new(Watcher).debounce(nil, faults, hints)
		start := time.Now()
		faults <- fsnotify.ErrEventOverflow
		<-hints
		if time.Since(start) != quiet {
			t.Errorf("one event: hint after %s", time.Since(start))
		}
		for start = time.Now(); len(hints) == 0 && time.Since(start) < time.Second; synctest.Wait() {
			faults <- fsnotify.ErrEventOverflow
			time.Sleep(10 * time.Millisecond)
		}
		if time.Since(start) != maxDelay {
			t.Errorf("a stream of events: hint after %s", time.Since(start))
		}
	})
}

func TestOutOfWatchesNamesTheLimit(t *testing.T) {
	if err := explain("/d", syscall.ENOSPC); !strings.Contains(err.Error(), "max_user_watches") {
		t.Error(err)
	}
}
