package main

import (
	"fmt"
	"testing"

	"leather/api"
)

func TestAFailedHookIsShownAndAnnouncedUntilItWorks(t *testing.T) {
	specs := officeSpecs{agent: `hooks: {postSuccess: "cat published"}`, alerts: "events: [HookFailed]"}
	o := newOffice(t, specs)
	o.serve()
	o.ingest("job", "x")
	run := o.await(1, api.Succeeded)
	o.shows(`hook post_success failed\n.*published`, "logs", run.Name)
	o.shows(`(?s)Degraded.*HookFailed.*`+run.Name, "describe", "curing/job")
	o.shows(`Warning +HookFailed`, "events")
	o.awaitPage("the post_success hook of agent/clerk failed")
	o.run("replay", "run/"+run.Name)

	o.write("published", "")
	o.ingest("job", "y")
	o.awaitPage("Cleared: curing/job has no failing hook")

	specs.agent = `hooks: {preRun: "exit 3"}`
	o.declare(specs)
	o.shows(`exit 3`, "get", "agent/clerk", "-o", "yaml")
	o.eventually("the edited hook to fail", func() bool {
		o.ingest("job", "z")
		return o.paged("pre_run") > 0
	})
	specs.agent = ""
	o.declare(specs)
	o.eventually("the removal of the hook to clear it", func() bool { return o.paged("Cleared") == 2 })
}

func TestAHookKeepsItsLimitWhenTheServerIsKilled(t *testing.T) {
	o := newOffice(t, officeSpecs{agent: fmt.Sprintf("hooks: {preRun: %q}", fmt.Sprintf(lingering, "pid"))})
	server := o.serve()
	o.ingest("job", "x")
	o.killsWithIt(server, "pid")
}
