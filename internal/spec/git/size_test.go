package git

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"
)

func TestAHugeCommitIsRefusedUnwritten(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	r := Open(t.TempDir(), "config")
	git := func(input string, args ...string) string {
		cmd := exec.Command("git", args...)
		cmd.Stdin = strings.NewReader(input)
		cmd.Env = []string{"GIT_DIR=" + r.cache()}
		out, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("git %s: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	if err := os.MkdirAll(r.dir, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := r.prepare(t.Context()); err != nil {
		t.Fatal(err)
	}
	// Each level holds the one below ten times.
	repeated := func(content, name string, levels int) string {
		id, kind := git(content, "hash-object", "-w", "--stdin"), "100644 blob"
		for range levels {
			var entries string
			for i := range 10 {
				entries += fmt.Sprintf("%s %s\t%s%d\n", kind, id, name, i)
			}
			id = git(entries, "mktree")
			kind = "040000 tree"
		}
		return id
	}
	for want, tree := range map[string]string{
		"limit of 4 GiB":  repeated(strings.Repeat("x", 500_000), "a", 4),
		"limit of 64 MiB": repeated("", strings.Repeat("a", 200), 12),
	} {
		err := r.Inspect(t.Context(), tree, func(string, []string) { t.Error("it was written") })
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
