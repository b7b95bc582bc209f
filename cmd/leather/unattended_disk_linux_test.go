package main

import (
	"net/http"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"leather/api"
)

// A limit on the size of the server's files stands in for the disk.
func TestFullDiskHoldsWorkAndLosesNothing(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	if o.location().Shared() {
		t.Skip("the limit does not reach PostgreSQL's files")
	}
	o.model.Reply(threeReplies)
	p := o.serve("--api", "--api-addr", "127.0.0.1:0")
	var roomy unix.Rlimit
	if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, nil, &roomy); err != nil {
		t.Fatal(err)
	}
	limit := func(bytes uint64) {
		if err := unix.Prlimit(p.cmd.Process.Pid, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: bytes, Max: roomy.Max}, nil); err != nil {
			t.Error(err)
		}
	}
	o.duringCalls(func(call string) {
		if call == "send/1" {
			limit(0)
		}
	})
	o.ingest("job", "x")
	o.shows("DiskFull", "describe", "curing/job")
	if _, stderr, code := o.try("y", "ingest", "--kind", "note", "--curing", "job"); code == 0 || !strings.Contains(stderr, "disk") {
		t.Errorf("ingest on a full disk: exit %d, %s", code, stderr)
	}
	o.awaitReply("GET", p.url()+"/readyz", http.StatusServiceUnavailable, "disk is full")
	o.same("model calls on a full disk", 1, len(o.model.Requests()))
	o.wantFailure(doctorCheck, "disk is full")

	limit(roomy.Cur)
	run := o.await(1, api.Succeeded)
	o.same("calls", threeCalls, o.called())
	o.same("runs, attempts and tokens", []int{1, 1, 330}, []int{len(o.runs("")), run.Attempts, int(run.Usage.Total())})
	o.shows("True", "get", "curing/job")
	o.awaitReply("GET", p.url()+"/readyz", http.StatusOK, "ready")
}
