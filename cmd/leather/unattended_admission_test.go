package main

import (
	"net/http"
	"strings"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestConcurrencyIsSharedBetweenCurings(t *testing.T) {
	o := newOffice(t, officeSpecs{model: "concurrency: 2", queue: "concurrency: 3"})
	o.pipe(officeResource("Curing", "other", "agent: clerk, queue: elsewhere"), "apply", "-f", "-")
	o.model.Hold()
	for _, curing := range []string{"job", "job", "job", "other"} {
		o.ingest(curing, "x")
	}
	o.serve()
	o.await(4, api.Running)
	o.awaitRequests(2)
	o.shows("True", "get", "curing/other")
	o.same("calls in flight", 2, len(o.model.Requests()))
	o.model.Release()
	o.await(4, api.Succeeded)
}

func TestOutageSpendsNoAttemptAndAlertsOnce(t *testing.T) {
	t.Parallel()
	for status, reason := range map[int]string{
		http.StatusTooManyRequests: "Overloaded", http.StatusServiceUnavailable: "Overloaded", http.StatusUnauthorized: "KeyRejected",
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			o := newOffice(t, officeSpecs{alerts: "events: [NotReady, DeadLetter], notReadyFor: 1s"})
			o.model.SetDown(status)
			o.ingest("job", "x")
			o.ingest("job", "y")
			o.serve()
			o.shows(reason, "describe", "model/gpu")
			o.shows("False .*gpu", "get", "curing/job")
			o.awaitPage("NotReady: model/gpu")
			o.model.SetDown(0)
			o.await(2, api.Succeeded)
			for _, run := range o.runs("") {
				o.same("attempts", 1, run.Attempts)
			}
			o.awaitPage("Cleared: model/gpu")
			o.same("alerts", 2, o.paged(""))
		})
	}
}

func TestOneBadRequestBlocksNoOther(t *testing.T) {
	o := newOffice(t, officeSpecs{})
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if strings.Contains(r.LastUser(), "indigestible") {
			return modeltest.Response{Status: http.StatusServiceUnavailable}
		}
		return modeltest.Response{Content: "fine"}
	})
	o.ingest("job", "indigestible")
	o.ingest("job", "y")
	p := o.serve()
	o.await(1, api.Succeeded)
	o.same("attempts", 2, o.await(1, api.Failed).Attempts)
	o.shows("True", "get", "model/gpu")
	o.awaitPage("DeadLetter: inbox-dlq")
	p.stop()

	o.model.Reply(errands())
	o.serve()
	o.run("dlq", "requeue", "--all")
	o.awaitPage("Cleared: inbox-dlq")
	o.same("alerts", 2, o.paged(""))
}

func TestAlertOnALifecycleWithNoSuccess(t *testing.T) {
	o := newOffice(t, officeSpecs{alerts: "events: [NoSuccess], noSuccessFor: 1s"})
	o.pipe(officeResource("Lifecycle", "yearly", `agent: clerk, schedule: "0 0 29 2 *"`), "apply", "-f", "-")
	o.serve()
	o.awaitPage("NoSuccess: lifecycle/yearly")
	o.same("alerts", 1, o.paged(""))
	o.eventually("it to clear", func() bool {
		o.try("", "trigger", "lifecycle/yearly")
		return o.paged("Cleared: lifecycle/yearly") > 0
	})
}
