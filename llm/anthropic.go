package llm

import (
	"cmp"
	"context"
	"net/http"
	"strings"

	"leather/api"
)

const messagesRoute = "/messages"

// anthropic speaks the Messages API.
type anthropic struct {
	endpoint   *endpoint
	negotiator negotiator
	spec       api.ModelSpec
}

func newAnthropic(spec api.ModelSpec, o Options) (Client, error) {
	e, err := newEndpoint(cmp.Or(spec.Endpoint.Text, "https://api.anthropic.com"), messagesRoute, o,
		func(h http.Header, key string) {
			h.Set("Anthropic-Version", "2023-06-01")
			if key != "" {
				h.Set("X-Api-Key", key)
			}
		})
	return &anthropic{endpoint: e, spec: spec}, err
}

func (c *anthropic) Complete(ctx context.Context, req Request) (*Reply, error) {
	req.Model = cmp.Or(req.Model, c.spec.Model)
	return c.negotiator.negotiate(req.Model, func(t *negotiation) (*Reply, error) {
		var answer messagesAnswer
		err := c.endpoint.post(ctx, messagesRoute, c.request(req, t), c.endpoint.reasoningModels.watch(req, &answer))
		if err != nil {
			return nil, err
		}
		return answer.reply(req, c.endpoint.origin(req.Model)), nil
	})
}

// Describe reads the model's entry in the Models API.
func (c *anthropic) Describe(ctx context.Context, model string) (Capabilities, error) {
	var entry struct {
		Type         string `json:"type"`
		Window       int    `json:"max_input_tokens"`
		Capabilities struct {
			Images struct {
				Supported *bool `json:"supported"`
			} `json:"image_input"`
		} `json:"capabilities"`
	}
	model = cmp.Or(model, c.spec.Model)
	if strings.Contains(model, "/") {
		return Capabilities{}, nil // it is a gateway's id, and would name another path
	}
	err := c.endpoint.ask(ctx, c.endpoint.at(c.endpoint.version+"/models/"+model), nil, &entry)
	if unavailable(err) {
		return Capabilities{}, err
	}
	if entry.Type != "model" {
		return Capabilities{}, nil
	}
	return Capabilities{
		Server: "Anthropic", Window: entry.Window, MaxWindow: entry.Window,
		Tools: new(true), Images: entry.Capabilities.Images.Supported,
	}, nil
}
