package openai

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"leather/api"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/work/ask"
)

// completion is a whole reply, or one chunk of a stream.
type completion struct {
	// ID is that of the message's hide.
	ID      string   `json:"id"`
	Object  string   `json:"object"`
	Created int64    `json:"created"`
	Model   string   `json:"model"`
	Choices []choice `json:"choices"`
	Usage   *usage   `json:"usage,omitempty"`
	// Leather says where the work stands. It has no answer, which the choice has.
	Leather *ask.Leg `json:"leather,omitempty"`
}

type choice struct {
	Index        int      `json:"index"`
	Message      *content `json:"message,omitempty"`
	Delta        *content `json:"delta,omitempty"`
	FinishReason *string  `json:"finish_reason"`
}

type content struct {
	Role    string  `json:"role,omitempty"`
	Content *string `json:"content,omitempty"`
	// Reasoning is what front ends show beside an answer and leave out of its history, so it carries leather's own words.
	Reasoning string `json:"reasoning_content,omitempty"`
}

type usage struct {
	PromptTokens     int64 `json:"prompt_tokens"`
	CompletionTokens int64 `json:"completion_tokens"`
	TotalTokens      int64 `json:"total_tokens"`
	Details          struct {
		CachedTokens int64 `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

func usageOf(o ask.Outcome) *usage {
	u := &usage{PromptTokens: o.Usage.PromptTokens, CompletionTokens: o.Usage.CompletionTokens, TotalTokens: o.Usage.Total()}
	u.Details.CachedTokens = o.Usage.CachedTokens
	return u
}

func standingOf(o ask.Outcome) *ask.Leg {
	o.Draft, o.Answer = "", ""
	return &o.Leg
}

func finishReasonOf(o ask.Outcome) *string {
	if o.CutOff {
		return new("length")
	}
	return new("stop")
}

func warningsOf(o ask.Outcome) (text string) {
	for _, warning := range o.Warnings {
		text += "Warning: " + warning + "\n"
	}
	return text
}

func (e *Endpoint) complete(w http.ResponseWriter, r *http.Request) error {
	req, err := readRequest(w, r)
	if err != nil {
		return err
	}
	id, err := e.submit(r, req)
	if err != nil {
		return err
	}
	// The SDKs would otherwise repeat a request that has failed, and with it whatever its tools have done.
	w.Header().Set("X-Should-Retry", "false")
	w.Header().Set("X-Request-Id", id)
	head := completion{ID: id, Object: "chat.completion", Created: time.Now().Unix(), Model: req.Model}
	if req.Stream {
		e.stream(w, r, head, req.StreamOptions.IncludeUsage)
		return nil
	}
	outcome, err := e.await(r, id, func(ask.Outcome) error { return nil })
	if err != nil {
		return err
	}
	answer := &content{Role: "assistant", Content: &outcome.Answer, Reasoning: warningsOf(outcome)}
	head.Choices = []choice{{Message: answer, FinishReason: finishReasonOf(outcome)}}
	head.Usage, head.Leather = usageOf(outcome), standingOf(outcome)
	reply(w, http.StatusOK, head)
	return nil
}

func (e *Endpoint) submit(r *http.Request, req *request) (id string, err error) {
	obj, err := e.findModel(r, req.Model)
	if err != nil {
		return "", err
	}
	if obj.Head().Kind == api.KindCuring && len(req.tuned) > 0 {
		return "", invalid(req.tuned[0], "cannot be honoured by %s, whose agents have their own; leave it out", obj.Ref())
	}
	options, err := req.options()
	if err != nil {
		return "", err
	}
	message, err := conversationOf(r.Context(), req.Messages)
	if err != nil {
		return "", err
	}
	message.Options, message.Source, message.Details = options, "openai", req.details()
	return e.Asker.Submit(r.Context(), obj.Ref(), message)
}

// heartbeat is how often a stream shows that it lives. Proxies commonly drop one that is silent for a minute.
const heartbeat = 10 * time.Second

// await returns the outcome of work that has succeeded. It calls tell at each change, and at each heartbeat.
// If the client goes away, the work is cancelled. If the server stops, it is left to be resumed.
func (e *Endpoint) await(r *http.Request, id string, tell func(ask.Outcome) error) (ask.Outcome, error) {
	running, stop := server.UntilShutdown(r.Context())
	defer stop()
	for {
		beat, cancel := context.WithTimeout(running, heartbeat)
		outcome, err := e.Asker.Follow(beat, id, tell)
		quiet := errors.Is(beat.Err(), context.DeadlineExceeded)
		cancel()
		switch {
		case outcome.Ended():
			return outcome, faultOf(outcome)
		case running.Err() == nil && quiet:
			continue
		case running.Err() != nil && r.Context().Err() == nil:
			return outcome, &fault{status: http.StatusServiceUnavailable, code: "server_stopping", message: fmt.Sprintf(
				"the server is stopping; the work goes on when it is back, and its answer is at %s/outcomes/%s", wire.Prefix, id)}
		}
		if err := e.Asker.Cancel(context.WithoutCancel(running), id, "its client went away"); err != nil {
			e.Log.Warn("cannot cancel the work of a client that went away", "hide", id, "error", err)
		}
		return outcome, err
	}
}

func faultOf(o ask.Outcome) error {
	switch o.State {
	case api.Succeeded:
		return nil
	case api.Failed:
		return &fault{status: http.StatusInternalServerError, code: "run_failed", message: o.Err().Error()}
	}
	return &fault{status: http.StatusConflict, code: "run_cancelled", message: o.Err().Error()}
}
