package git

import (
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func writeFiles(t *testing.T, dir, content string, names ...string) {
	t.Helper()
	for _, name := range names {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

// newRemote returns an empty copy of a repository, and a function that commits files there and checks them out here.
func newRemote(t *testing.T) (r Repo, deploy func(names ...string)) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	remote, r := t.TempDir(), Open(t.TempDir(), "config")
	return r, func(names ...string) {
		writeFiles(t, remote, "committed", names...)
		for _, args := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm Change"} {
			cmd := exec.Command("git", strings.Fields(args)...)
			cmd.Dir, cmd.Env = remote, []string{"HOME=" + remote}
			if out, err := cmd.CombinedOutput(); err != nil {
				t.Fatalf("git %s: %v\n%s", args, err, out)
			}
		}
		commit, err := r.Fetch(t.Context(), remote, "")
		if err := errors.Join(err, r.Checkout(t.Context(), commit)); err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheLocksOfAKilledGitAreCleared(t *testing.T) {
	r, deploy := newRemote(t)
	writeFiles(t, r.cache(), "", "config.lock", "HEAD.lock")
	deploy("first")
	writeFiles(t, r.cache(), "", "packed-refs.lock", fetched+".lock")
	writeFiles(t, r.dir, "", "work.index.lock")
	deploy("second")
	if !exists(filepath.Join(r.Work(), "second")) || exists(filepath.Join(r.cache(), "packed-refs.lock")) {
		t.Error("the second commit is not checked out, or a lock is left")
	}
}

func TestCheckoutSetsAsideWhatItWouldOverwrite(t *testing.T) {
	r, deploy := newRemote(t)
	deploy("edited", "same")
	writeFiles(t, r.Work(), "written", "edited", "added", "dir/log", "file", "spared")
	deploy("added", "dir", "file/inner")

	var got []string
	err := walk(r.dir, func(name string, _ fs.DirEntry) error {
		data, err := os.ReadFile(filepath.Join(r.dir, name))
		if parts := strings.SplitN(name, "/", 3); string(data) == "written" {
			got = append(got, parts[0]+" "+parts[len(parts)-1])
		}
		return err
	})
	want := []string{"replaced added", "replaced dir/log", "replaced edited", "replaced file", "work spared"}
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Errorf("%v\n%s", err, diff)
	}
}
