package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"database/sql"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/api"
)

const (
	oldHide = `{"id":"hide_note_1","kind":"note","source":"cli","size_bytes":5,` +
		`"created_at":1700000001,"metadata":{"event_type":"push"}}`
	oldItem = `{"id":"item_1","payload":{"hide_id":"hide_note_1","curing":"sort"},"enqueued_at":1700000001,` +
		`"attempt_count":1,"curing_name":"sort","hide_id":"hide_note_1","hide_kind":"note"}`
	oldArtifact = `{"id":"artifact_1","hide_id":"hide_note_0","hide_kind":"note","curing_name":"sort","agent_name":"sorter",` +
		`"queue":"inbox","content":"done before","created_at":1700000000}`
)

// oldState is what classic leather leaves on disk, by its path in a snapshot.
var oldState = map[string]string{
	"state/queues/inbox.jsonl": "\ufeff" + oldItem + "\r\n{\"id\":\"torn\n" +
		`{"id":"item_2","payload":{},"enqueued_at":1700000002,"attempt_count":0,"hide_id":"hide_note_2"}` + "\n",
	"state/queues/inbox-dlq.jsonl": `{"id":"item_3","payload":{},"enqueued_at":1700000003,` +
		`"attempt_count":3,"hide_id":"hide_note_3"}` + "\n",
	"state/queues/scan/x-dlq.jsonl": `{"id":"item_4","payload":null,"enqueued_at":1700000004,"attempt_count":2}`,
	"state/queues/outbound-dlq.jsonl": `{"id":"odlq_1","agent_name":"sorter","payload":{"tool":"fetch",` +
		`"target":"example.org","error":"status 502"},` +
		`"enqueued_at":1700000005,"attempt_count":1,"tool_name":"fetch","tool_target":"example.org"}`,
	"tannery/hides/hide_note_1/meta.json": oldHide,
	"tannery/hides/hide_note_1/content":   "first",
	"tannery/hides/hide_note_2/meta.json": `{"id":"hide_note_2","kind":"note","source":"cli",` +
		`"size_bytes":6,"created_at":1700000002}`,
	"tannery/hides/hide_note_2/content": "second",
	"tannery/hides/hide_note_3/meta.json": `{"id":"hide_note_3","kind":"note","source":"cli",` +
		`"size_bytes":5,"created_at":1700000003}`,
	"tannery/hides/hide_note_3/content":      "third",
	"tannery/artifacts/sort/artifact_1.json": oldArtifact,
}

var withTannery = []string{"--tannery", "tannery.yaml", "--agent-dir", "agents"}

// newTannery returns a classic workspace with one curing and the given files.
func newTannery(t *testing.T, files map[string]string) *workspace {
	t.Helper()
	w := newWorkspace(t)
	w.write("tannery.yaml", "hide_dir: tannery/hides\nartifact_dir: tannery/artifacts\ncuring_dir: curings\n"+
		"queues:\n  inbox:\n    concurrency: 1\n  spare:\n    concurrency: 1\n")
	w.write("curings/sort.curing.yaml", "name: sort\nagent: sorter\nqueue: inbox\n")
	w.write("agents/sorter.agent.md", "---\nname: sorter\n---\nSort it.\n")
	for name, content := range files {
		w.write(name, content)
	}
	return w
}

func (w *workspace) tanned(args ...string) string {
	w.t.Helper()
	return w.run(append(args, withTannery...)...)
}

// onDisk returns every file's content, and "dir" for each directory.
func (w *workspace) onDisk() map[string]string {
	w.t.Helper()
	files := map[string]string{}
	if err := fs.WalkDir(os.DirFS(w.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		files[name] = "dir"
		if err == nil && entry.Type().IsRegular() {
			var data []byte
			data, err = os.ReadFile(w.path(name))
			files[name] = string(data)
		}
		return err
	}); err != nil {
		w.t.Fatal(err)
	}
	return files
}

func (w *workspace) awaitArtifactFiles(n int) {
	w.t.Helper()
	w.eventually(fmt.Sprint(n, " artifact files"), func() bool {
		files, _ := filepath.Glob(w.path("tannery/artifacts/sort/*"))
		return len(files) == n
	})
}

func mustMatch(t *testing.T, got string, patterns ...string) {
	t.Helper()
	for _, pattern := range patterns {
		if !regexp.MustCompile(pattern).MatchString(got) {
			t.Errorf("want %s in:\n%s", pattern, got)
		}
	}
}

func TestClassicStateIsImportedOnceAndWorkedFirst(t *testing.T) {
	t.Parallel()
	w := newTannery(t, oldState)
	stdout, stderr, _ := w.try("", "dlq", "inspect")
	mustMatch(t, stdout, `item_3 .* 3 +2023-11-1.*inbox-dlq`, `item_4 .*scan/x-dlq`, `odlq_1 +fetch +sorter +1 .*status 502`)
	mustMatch(t, stderr, `not imported: .*inbox.jsonl:2: `)
	w.pipe("newest", "ingest", "--kind", "note", "--curing", "sort", "--tannery", "tannery.yaml")

	p := w.serve(withTannery...)
	w.awaitArtifactFiles(4)
	p.kill()
	w.serve(withTannery...).stop()
	var asked []string
	for _, r := range w.model.Requests() {
		asked = append(asked, regexp.MustCompile(`(?m)^(first|second|newest)$`).FindString(r.LastUser()))
	}
	if diff := cmp.Diff([]string{"first", "second", "newest"}, asked); diff != "" {
		t.Errorf("the model was asked about (-want +got):\n%s", diff)
	}
	if got := items[api.Artifact](w, "artifacts", "--tannery", "tannery.yaml"); len(got) != 4 {
		t.Errorf("%d artifacts, want 4", len(got))
	}
	left := w.onDisk()
	for name, content := range oldState {
		if left[name] != content {
			t.Errorf("%s now holds %q", name, left[name])
		}
	}

	w.write("state/queues/inbox.jsonl", oldItem+"\n"+`{"id":"mended","payload":{}}`+"\n")
	mustMatch(t, w.run("dlq", "inspect", "--queue", "inbox"), `^ID.*\nmended .*\n$`)
}

func TestClassicCommandsThatRaceImportOnce(t *testing.T) {
	t.Parallel()
	w := newTannery(t, oldState)
	var racing []*process
	for range 3 {
		racing = append(racing, w.spawn("get", "hides", "--tannery", "tannery.yaml"))
	}
	for _, p := range racing {
		if code := p.wait(); code != 0 {
			t.Errorf("exit %d: %s", code, p.log())
		}
	}
	mustMatch(t, w.run("dlq", "inspect", "--queue", "inbox"), `^ID.*\nitem_1 .*\nitem_2 .*\n$`)
}

func TestExpiredArtifactsStayGoneThoughTheirFilesRemain(t *testing.T) {
	t.Parallel()
	w := newTannery(t, map[string]string{
		"tannery/hides/hide_note_1/meta.json": oldHide, "tannery/hides/hide_note_1/content": "first",
	})
	p := w.serve(withTannery...)
	w.ingest("sort", "text")
	w.awaitArtifactFiles(1)
	p.stop()
	p = w.serve(append(withTannery, "--retain-artifacts", "1ms")...)
	w.eventually("the artifact to expire", func() bool { return len(items[api.Artifact](w, "artifacts")) == 0 })
	p.stop()
	w.run("get", "hide/hide_note_1") // years old, and spared
	if err := os.CopyFS(w.path("moved"), os.DirFS(w.path("tannery/artifacts"))); err != nil {
		t.Fatal(err)
	}
	w.write("moved.yaml", "artifact_dir: moved\n")
	if got := items[api.Artifact](w, "artifacts", "--tannery", "moved.yaml"); len(got) != 0 {
		t.Errorf("%d artifacts came back", len(got))
	}
	if queues, err := os.ReadDir(w.path("state/queues")); err != nil || len(queues) != 0 {
		t.Errorf("state/queues holds %v, %v; want an empty directory", queues, err)
	}
}

// tarball returns a tar.gz of files, followed by more entries that have no content.
func tarball(t *testing.T, files map[string]string, more ...tar.Header) string {
	t.Helper()
	var out bytes.Buffer
	zip := gzip.NewWriter(&out)
	archive := tar.NewWriter(zip)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		must(t, archive.WriteHeader(&tar.Header{Name: name, Mode: 0o600, Size: int64(len(files[name]))}))
		_, err := io.WriteString(archive, files[name])
		must(t, err)
	}
	for _, h := range more {
		must(t, archive.WriteHeader(&h))
	}
	_ = archive.Close() // fails for an entry that only claims a size
	must(t, zip.Close())
	return out.String()
}

func TestSnapshotRestoresAClassicArchive(t *testing.T) {
	t.Parallel()
	w := newTannery(t,
		map[string]string{"old.tar.gz": tarball(t, oldState, tar.Header{Name: "state/queues/", Typeflag: tar.TypeDir})})
	stdout, stderr, _ := w.try("", "snapshot", "restore", "--input", "old.tar.gz")
	mustMatch(t, stdout+stderr, `^snapshot restored: 4 files → .*/state\n`, `skipped 7 .*--tannery`)
	if _, stderr, code := w.try("", "snapshot", "restore", "--input", "old.tar.gz"); code != 1 ||
		!strings.Contains(stderr, "--force") {
		t.Errorf("over content: exit %d, %s", code, stderr)
	}
	mustMatch(t, w.tanned("snapshot", "restore", "--input", "old.tar.gz", "--force"), `restored: 11 files`)
	mustMatch(t, w.run("dlq", "inspect", "--queue", "inbox"), `^ID.*\nitem_1 .*\nitem_2 .*\n$`)
	mustMatch(t, w.run("get", "artifacts"), `artifact_1 .*done before`)
}

func TestSnapshotOfARunningServerResumesElsewhere(t *testing.T) {
	t.Parallel()
	w := newTannery(t, nil)
	w.serve(append(withTannery, "--api", "--api-addr", "127.0.0.1:0")...)
	w.ingest("sort", "finished")
	w.awaitArtifactFiles(1)
	w.model.Hold()
	w.ingest("sort", "in flight")
	w.model.Await(2)
	mustMatch(t, w.tanned("snapshot", "save", "--output", "s.tar.gz"), `^snapshot saved: s.tar.gz \(2 files, .*\)\n$`)
	_, stderr, code := w.try("", "snapshot", "restore", "--input", "s.tar.gz", "--force")
	if code != 1 || !strings.Contains(stderr, "locked") {
		t.Errorf("under a server: exit %d, %s", code, stderr)
	}

	other := newTannery(t, oldState)
	other.run("get", "hides")
	for _, dir := range []string{"state/queues", "tannery"} {
		if err := os.RemoveAll(other.path(dir)); err != nil {
			t.Fatal(err)
		}
	}
	other.tanned("snapshot", "restore", "--input", w.path("s.tar.gz"), "--force")
	if _, err := os.Stat(other.path("state/devtools.token")); err == nil {
		t.Error("the token was restored")
	}
	flags := withTannery
	if other.store != "" {
		// A PostgreSQL database cannot tell that it is a copy, and the first workspace is still there.
		flags = append(slices.Clone(flags), "--force")
	}
	other.serve(flags...)
	other.awaitArtifactFiles(2)
	if artifacts, asked := items[api.Artifact](other, "artifacts"), other.model.Requests(); len(artifacts) != 2 || len(asked) != 1 {
		t.Errorf("%d artifacts after %d requests, want 2 after 1", len(artifacts), len(asked))
	}
}

func newerDatabase(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "db")
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	_, err = db.Exec(`CREATE TABLE format (version INTEGER PRIMARY KEY); INSERT INTO format VALUES (999)`)
	must(t, err)
	must(t, db.Close())
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func TestSnapshotRestoreThatFailsChangesNothing(t *testing.T) {
	t.Parallel()
	whole := tarball(t, oldState)
	for name, c := range map[string]struct{ archive, want string }{
		"an entry that climbs out": {tarball(t, oldState, tar.Header{Name: "state/queues/../../out"}), "leads outside"},
		"an absolute entry":        {tarball(t, oldState, tar.Header{Name: filepath.Join(t.TempDir(), "out")}), "leads outside"},
		"a link": {
			tarball(t, oldState, tar.Header{Name: "state/runs/l", Typeflag: tar.TypeSymlink, Linkname: "x"}), "link",
		},
		"too much":         {tarball(t, oldState, tar.Header{Name: "state/runs/big", Size: 33 << 30}), "limit of 32 GiB"},
		"a cut archive":    {whole[:len(whole)-4], "unexpected EOF"},
		"no archive":       {"plain text, and more of it", "not a tar.gz"},
		"a newer archive":  {tarball(t, map[string]string{"format": "2\n"}), "newer"},
		"a newer database": {tarball(t, map[string]string{"state/leather.db": newerDatabase(t)}), "newer"},
		"no database": {
			tarball(t, map[string]string{"state/leather.db": strings.Repeat("text", 999)}), "database cannot be used",
		},
		"an empty database":      {tarball(t, map[string]string{"state/leather.db": ""}), "database cannot be used"},
		"a directory in the way": {tarball(t, oldState, tar.Header{Name: "state/runs/kept"}), "is a directory"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newTannery(t, map[string]string{
				"a.tar.gz": c.archive, "state/queues/inbox.jsonl": "mine", "state/runs/kept/file": "mine",
			})
			before := w.onDisk()
			_, stderr, code := w.try("", append([]string{"snapshot", "restore", "--input", "a.tar.gz", "--force"}, withTannery...)...)
			if code != 1 || !strings.Contains(stderr, c.want) {
				t.Errorf("exit %d, %s; want 1 and %q", code, stderr, c.want)
			}
			after := w.onDisk()
			delete(after, "state/leather.lock")
			if diff := cmp.Diff(before, after); diff != "" {
				t.Errorf("files changed (-before +after):\n%s", diff)
			}
		})
	}
}
