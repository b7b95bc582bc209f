package llm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"

	"leather/api"
	"leather/internal/base/textx"
)

const chatRoute = "/chat/completions"

// openAI calls a server that has the chat completions API. If that server is Ollama, it is called through its own API.
type openAI struct {
	endpoint   *endpoint
	negotiator negotiator
	spec       api.ModelSpec
	server     *server
	ollama     *ollama
}

func newOpenAI(spec api.ModelSpec, o Options) (Client, error) {
	e, err := newEndpoint(cmp.Or(spec.Endpoint.Text, "http://localhost:11434"), chatRoute, o, signBearer)
	if err != nil {
		return nil, err
	}
	return &openAI{endpoint: e, spec: spec, server: newServer(e), ollama: newOllama(e)}, nil
}

func signBearer(h http.Header, key string) {
	if key != "" {
		h.Set("Authorization", "Bearer "+key)
	}
}

func (c *openAI) Describe(ctx context.Context, model string) (Capabilities, error) {
	d, err := c.server.describe(ctx, cmp.Or(model, c.spec.Model))
	c.server.forgetIfGone(err)
	return d.Capabilities, err
}

func (c *openAI) Complete(ctx context.Context, req Request) (*Reply, error) {
	req.Model = cmp.Or(req.Model, c.spec.Model)
	reply, err := c.complete(ctx, req)
	c.server.forgetIfGone(err)
	return reply, err
}

func (c *openAI) complete(ctx context.Context, req Request) (*Reply, error) {
	d, err := c.server.describeCached(ctx, req.Model)
	if err != nil {
		return nil, err
	}
	if d.Server == serverOllama {
		return c.ollama.complete(ctx, req, d)
	}
	if len(req.Tools) > 0 && isFalse(d.Tools) {
		// llama.cpp would answer as if none had been offered. It may be restarted with another template.
		c.server.forget()
		return nil, &OutageError{
			Reason: ToolsUnsupported,
			Advice: "start llama.cpp with a chat template that has tools",
			Err:    fmt.Errorf("model %q does not support tools", req.Model),
		}
	}
	return c.negotiator.negotiate(req.Model, func(t *negotiation) (*Reply, error) {
		var answer chatAnswer
		err := c.endpoint.post(ctx, chatRoute, c.request(req, d, t), c.endpoint.reasoningModels.watch(req, &answer))
		if ranOutOfTokens(err) {
			answer.finish, err = FinishLength, nil
		}
		if err != nil {
			return nil, err
		}
		return answer.reply(req, c.endpoint.origin(req.Model)), nil
	})
}

var limitReached = textx.LazyRegexp(`(?i)could not finish the message|output limit was reached`)

// ranOutOfTokens reports whether a server has refused what others deliver as a reply cut off by the token limit.
func ranOutOfTokens(err error) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.status == http.StatusBadRequest && limitReached().MatchString(r.Message)
}
