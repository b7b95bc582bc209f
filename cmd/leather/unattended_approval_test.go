package main

import (
	"strings"
	"testing"

	"leather/api"
)

func TestApprovals(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "concurrency: 1", toolset: `requireApproval: ["s*"]`, alerts: "events: [Approval]"})
	o.model.Reply(threeReplies)
	o.ingest("job", "x")
	p := o.serve()
	parked := o.await(1, api.Parked)
	first := items[api.Approval](o.workspace, "approvals")[0].Name
	o.shows(first+` .*send .*\{"n":"1"\}`, "get", "approvals")
	o.awaitPage("leather approve " + first)
	o.eventually("the log to say so", func() bool { return strings.Contains(p.log(), "waits for leather approve "+first) })
	o.shows(`"pending": 0`, "get", "notifier/pager", "-o", "json")

	// The queue and the Model have one slot each, and the parked run holds neither.
	o.model.Reply(errands())
	o.ingest("job", "y")
	o.await(1, api.Succeeded)

	p.kill()
	o.model.Reply(threeReplies)
	o.serve()
	o.same("calls before a decision", 0, len(o.called()))
	o.run("approve", first)
	o.awaitPage(`\"3\"`)
	for _, a := range items[api.Approval](o.workspace, "approvals") {
		if a.State == api.ApprovalPending {
			o.run("deny", a.Name, "--reason", "not on Fridays")
		}
	}
	o.await(2, api.Succeeded)

	o.same("answer", "Work|did send/1|did look/2|error: the call was denied and did not run: not on Fridays",
		o.answer(o.runs(api.Succeeded)[1]))
	o.same("calls", []string{"send/1", "look/2"}, o.called())
	o.same("model calls and announcements", []int{4, 1}, []int{len(o.model.Requests()), o.paged("leather approve " + first)})
	for _, a := range items[api.Approval](o.workspace, "approvals") {
		if a.Run != parked.Name || a.DecidedBy == "" || a.DecidedAt.IsZero() || (a.State == api.ApprovalApproved) != (a.Name == first) {
			t.Errorf("the decision is not recorded: %+v", a)
		}
	}
	if _, stderr, code := o.try("", "deny", first); code == 0 || !strings.Contains(stderr, "already decided") {
		t.Errorf("a second decision: exit %d, %s", code, stderr)
	}
}

func TestAnApprovalOutlivesTheNameOfItsCuring(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.model.Reply(errands([]string{"send/1"}))
	o.ingest("job", "x")
	o.ingest("job", "y")
	o.serve()
	o.await(2, api.Parked)
	approvals := items[api.Approval](o.workspace, "approvals")

	o.run("delete", "curing/job")
	_, warning, _ := o.try("", "approve", approvals[0].Name)
	wantParts(t, warning, "does not go on", "curing/job was deleted", "leather cancel "+approvals[0].Run)

	o.write("renamed.yaml", officeResource("Curing", "renamed", "agent: clerk, queue: inbox"))
	o.run("apply", "-f", "renamed.yaml", "--wait")
	_, warning, _ = o.try("", "approve", approvals[1].Name)
	o.same("the warning once a curing takes the queue", "", warning)
	run := o.await(2, api.Succeeded)
	o.same("owner", "curing/renamed", run.Owner.String())
	o.same("calls", []string{"send/1", "send/1"}, o.called())
	o.same("runs", 2, len(o.runs("")))
}

func TestApprovalExpiryDenies(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send], approvalTimeout: 1s"})
	o.model.Reply(errands([]string{"send/1"}))
	o.ingest("job", "x")
	o.serve()
	run := o.await(1, api.Succeeded)
	o.same("answer", "Work|error: the call was denied and did not run: nobody approved it in time", o.answer(run))
	o.same("calls and attempts", []int{0, 1}, []int{len(o.called()), run.Attempts})
	o.shows("Expired", "get", "approvals")
}
