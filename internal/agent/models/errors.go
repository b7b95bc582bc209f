package models

import (
	"cmp"
	"errors"
	"fmt"

	"leather/llm"
)

var advice = map[string]string{
	llm.Unreachable:      "check that its server is running and that the endpoint is right",
	llm.Overloaded:       "wait for its server, or lower the Model's concurrency",
	llm.KeyRejected:      "check the Model's API key",
	llm.KeyMissing:       "provide the key where the Model's apiKey says",
	llm.NoCredit:         "add credit to the account",
	llm.ModelNotFound:    "correct the model id, or install that model on the server",
	llm.Failing:          "it fails even a one-word request, so check the endpoint, the model id and the server's log",
	llm.ToolsUnsupported: "use a model or a chat template that takes tools, or an agent that has none",
}

// advisedError is an outage's cause and what to do about it.
type advisedError struct{ cause, advice string }

func (a advisedError) Error() string { return a.cause + "; " + a.advice }

// describe names the Model in a client's error and scrubs it. The error is
// rebuilt and not wrapped, so that unwrapping it cannot reveal a secret.
func (p *Pool) describe(name string, err error) error {
	text := p.opts.Secrets.Scrub(fmt.Sprintf("model %q: %v", name, err))
	if outage, ok := errors.AsType[*llm.OutageError](err); ok {
		rebuilt := *outage
		rebuilt.Advice = p.opts.Secrets.Scrub(cmp.Or(outage.Advice, advice[outage.Reason]))
		rebuilt.Err = advisedError{text, rebuilt.Advice}
		return &rebuilt
	}
	if overflow, ok := errors.AsType[*llm.OverflowError](err); ok {
		rebuilt := *overflow
		rebuilt.Err = errors.New(text)
		return &rebuilt
	}
	return errors.New(text)
}

// outageOf describes the failure of a probe, which is an outage whatever its form.
func (p *Pool) outageOf(name string, err error) *llm.OutageError {
	outage, ok := errors.AsType[*llm.OutageError](err)
	switch {
	case ok:
	case errors.Is(err, errNoAnswer):
		outage = &llm.OutageError{Reason: llm.Unreachable, Advice: "restart its server if it hangs", Err: err}
	default:
		outage = &llm.OutageError{Reason: llm.Failing, Err: err}
	}
	described, _ := errors.AsType[*llm.OutageError](p.describe(name, outage))
	return described
}

// asRequestError turns an outage that only one request meets into an ordinary error.
func asRequestError(outage *llm.OutageError) error {
	const format = "%s; this request failed %d times while the model answered others, so check its size and content"
	last, _ := errors.AsType[advisedError](outage.Err)
	return fmt.Errorf(format, last.cause, maxOutageFailures)
}
