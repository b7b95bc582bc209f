package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestWaitingForManyNamesOnlyThoseThatAreNotReady(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	for i := range 30 {
		w.write(fmt.Sprintf("w/c%d.curing.yaml", i), fmt.Sprintf("name: c%d\nagent: sorter\nqueue: q%[1]d\n", i))
	}
	w.write("w/late.curing.yaml", "name: late\nagent: other\nqueue: late\n")
	w.write("w/sorter.agent.md", "---\nname: sorter\n---\nSort.\n")
	w.serve("-f", "w")

	_, stderr, code := w.try("", "wait", "curings", "--all", "--timeout", "0")
	if code != 1 || !strings.Contains(stderr, "curing/late") || strings.Count(stderr, "curing/") != 1 {
		t.Errorf("exit %d: %s", code, stderr)
	}
	w.write("w/other.agent.md", "---\nname: other\n---\nSort.\n")
	if met := strings.Count(w.run("wait", "curings", "--all", "--timeout", "1m"), "condition met"); met != 31 {
		t.Errorf("%d curings met the condition, want 31", met)
	}
}
