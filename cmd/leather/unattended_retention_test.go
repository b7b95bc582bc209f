package main

import (
	"testing"

	"leather/api"
)

func TestRetentionSparesAParkedRunAndArtifacts(t *testing.T) {
	o := newOffice(t, officeSpecs{toolset: "requireApproval: [send]"})
	o.env = append(o.env, "LEATHER_RETAIN_RUNS=1s", "LEATHER_RETAIN_HIDES=1s", "LEATHER_RETAIN_EVENTS=1s")
	o.model.Reply(errands([]string{"send/1"}))
	o.ingest("job", "x")
	o.serve()
	o.await(1, api.Parked)
	o.model.Reply(errands())
	o.ingest("job", "y")
	o.eventually("the finished run, its hide and the events to expire", func() bool {
		return len(items[api.Artifact](o.workspace, "artifacts")) == 1 && len(o.runs("")) == 1 &&
			len(items[api.Hide](o.workspace, "hides")) == 1 && len(items[api.Event](o.workspace, "events")) == 0
	})
	o.run("approve", items[api.Approval](o.workspace, "approvals")[0].Name)
	o.eventually("the parked run's artifact", func() bool { return len(items[api.Artifact](o.workspace, "artifacts")) == 2 })
	o.same("calls", []string{"send/1"}, o.called())
}
