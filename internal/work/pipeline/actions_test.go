package pipeline

import (
	"context"
	"errors"
	"net"
	"net/http"
	"os"
	"strings"
	"syscall"
	"testing"

	"leather/internal/agent"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
	"leather/internal/work/retry"
)

func TestAStepEndsAtItsTimeout(t *testing.T) {
	run, _ := newRun(parseSteps(t, `[{"run":["sleep","3600"],"timeout":"10ms"}]`), "in")
	actions := Actions{Secrets: new(secret.Resolver), Env: func(string) []string { return os.Environ() }}
	run.Perform = func(ctx context.Context, call *Call) (Data, error) {
		return actions.Perform(ctx, &agent.Definition{}, call, 0)
	}
	_, err := Execute(t.Context(), run)
	retried := retry.Decide(retry.Attempt{Err: err, Max: 3}).Action == retry.Retry
	if !retried || !strings.Contains(err.Error(), "step 1: it timed out after 10ms") {
		t.Errorf("the error is %v, and is retried: %v", err, retried)
	}
}

func TestWhichFaultsOfARequestAreOutages(t *testing.T) {
	exchange, err := httpx.NewCall(t.Context(), http.MethodGet, "http://service.example/", nil, "") // It is never sent.
	if err != nil {
		t.Fatal(err)
	}
	status := func(code int) error { return refusal(exchange, &http.Response{StatusCode: code}, nil) }
	dial := func(cause error) error { return unanswered(exchange, &net.OpError{Op: "dial", Err: cause}) }
	for fault, want := range map[error]bool{
		status(http.StatusTooManyRequests): true, status(http.StatusBadGateway): true,
		status(http.StatusServiceUnavailable): true, status(http.StatusGatewayTimeout): true,
		status(http.StatusInternalServerError): false, status(http.StatusForbidden): false,
		dial(syscall.ECONNREFUSED): true, dial(&net.DNSError{IsNotFound: true}): false,
	} {
		if _, isOutage := errors.AsType[*Outage](fault); isOutage != want {
			t.Errorf("%v is an outage: %v", fault, isOutage)
		}
	}
}
