package load_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"leather/api"
	"leather/internal/spec/load"
)

func TestLinksAndOddFiles(t *testing.T) {
	top, err := filepath.EvalSymlinks(t.TempDir())
	must(t, err)
	write(t, top, files{
		"v1/..2026/map.yaml": manifest("Queue", "map", "{}"), "v1/sub/z.yaml": manifest("Queue", "z", "{}"),
		"beside/s.yaml": manifest("Queue", "shared", "{}"), "v0/old.yaml": manifest("Queue", "old", "{}"),
	})
	for name, target := range map[string]string{
		"root": "v1", "v1/..data": "..2026", "v1/map.yaml": "..data/map.yaml", "v1/a.yaml": "sub/z.yaml", "v1/alias": "sub",
		"v1/sub/loop": "..", "v1/up": "..", "v1/self": "self", "v1/out": "../beside", "v1/nowhere.yaml": "gone",
	} {
		must(t, os.Symlink(target, filepath.Join(top, name)))
	}
	must(t, syscall.Mkfifo(top+"/v1/pipe.curing.yaml", 0o600))

	var l load.Loader
	r := l.Path(top + "/root")
	same(t, []string(nil), lines(top, r.Problems))
	same(t, []string{top + "/root/sub/z.yaml", top + "/root/map.yaml", top + "/root/out/s.yaml"}, r.Files)
	same(t, []string{top, top + "/beside", top + "/v1", top + "/v1/..2026", top + "/v1/sub"}, r.Dirs)

	must(t, os.RemoveAll(top+"/beside"))
	same(t, []string{"root/out: cannot be read: file does not exist"}, lines(top, l.Path(top+"/root").Problems))
}

func TestMissingRoot(t *testing.T) {
	dir := t.TempDir()
	r := new(load.Loader).Path(dir + "/a/b")
	same(t, files{dir + "/a/b": dir + "/a/b: cannot be read: no such file or directory"}, r.Broken)
	same(t, []string{dir}, r.Dirs)
}

func TestRescan(t *testing.T) {
	good := manifest("Queue", "q", "{concurrency: 1}")
	dir := write(t, t.TempDir(), files{
		"c.curing.yaml": "name: c\nagent: job\nqueue: q\n", "j.lifecycle.yaml": "name: job\nagent: a\nschedule: once\n", "q.yaml": good,
	})
	var l load.Loader
	first := l.Path(dir)
	write(t, dir, files{"q.yaml": strings.Replace(good, ": 1", ": 2", 1)})
	second := l.Path(dir)
	if !slices.Equal(first.Objects[:2], second.Objects[:2]) {
		t.Error("unchanged files gave new objects")
	}
	same(t, 2, get[*api.Queue](t, second, api.KindQueue, "q").Spec.Concurrency)

	for n := range strings.Index(good, "q}") {
		write(t, dir, files{"q.yaml": good[:n]})
		if r := l.Path(dir); len(r.Broken)+len(r.Empty) != 1 {
			t.Errorf("a file cut to %q is neither broken nor empty", good[:n])
		}
	}
	write(t, dir, files{"q.yaml": "# " + strings.ReplaceAll(good, "\n", "\n# ")})
	same(t, files{}, l.Path(dir).Broken)
}

func TestFaultsElsewhere(t *testing.T) {
	dir := write(t, t.TempDir(), files{
		"a.agent.md": "---\nname: a\nschedule: once\n---\n", "x.lifecycle.yaml": "name: job\nagent: a\nschedule: once\n",
		"c.curing.yaml": "name: c\nagent: job\nqueue: q\n", "d.curing.yaml": "name: d\nagent: other\nqueue: r\n",
	})
	var running load.Loader
	running.Path(dir)
	write(t, dir, files{"x.lifecycle.yaml": "name: job\nagent: a\nschedule: [\n"})

	t.Run("the last good content stands in", func(t *testing.T) {
		r := running.Path(dir)
		same(t, "agent/a curing/c curing/d", refs(r))
		same(t, "job", get[*api.Curing](t, r, api.KindCuring, "c").Spec.Lifecycle)
	})
	t.Run("without it, what may depend on the file is held", func(t *testing.T) {
		r := new(load.Loader).Path(dir)
		same(t, "agent/a curing/d", refs(r))
		why := "it depends on a broken file: " + r.Broken[dir+"/x.lifecycle.yaml"]
		same(t, map[api.Ref]string{{Kind: api.KindCuring, Name: "c"}: why, {Kind: api.KindLifecycle, Name: "a"}: why}, r.Held)
	})
}

func TestDuplicateNames(t *testing.T) {
	r, dir := read(t, files{
		"a.yaml": manifest("Toolset", "t", "{}") + "---\n" + manifest("Queue", "q", "{}"), "b.toolset.yaml": "name: t\n",
	})
	same(t, "queue/q", refs(r))
	same(t, []string{`b.toolset.yaml:1: field "name": toolset/t is also declared at a.yaml:1`}, lines(dir, r.Problems))
	same(t, map[api.Ref]string{{Kind: api.KindToolset, Name: "t"}: r.Problems[0].String()}, r.Held)
}

func BenchmarkRescanWithOneEdit(b *testing.B) {
	dir := b.TempDir()
	for i := range 2500 {
		write(b, dir, files{
			fmt.Sprintf("agents/%d.agent.md", i):     fmt.Sprintf("---\nname: a%d\n---\nLabel it.\n", i),
			fmt.Sprintf("curings/%d.curing.yaml", i): fmt.Sprintf("name: c%d\nagent: a%[1]d\nqueue: q%[1]d\n", i),
		})
	}
	var l load.Loader
	l.Path(dir)
	for i := 0; b.Loop(); i++ {
		write(b, dir, files{"agents/0.agent.md": fmt.Sprintf("---\nname: a0\n---\nEdit %d.\n", i)})
		if r := l.Path(dir); len(r.Objects) != 5000 {
			b.Fatal(r.Problems)
		}
	}
}
