package llm

import (
	"context"
	"errors"
	"slices"
	"strings"
)

// ListModels returns the ids of the chat models at an endpoint that has OpenAI's API, in the server's order.
func ListModels(ctx context.Context, address string, o Options) ([]string, error) {
	e, err := newEndpoint(address, chatRoute, o, signBearer)
	if err != nil {
		return nil, err
	}
	var list struct {
		Object string        `json:"object"`
		Data   []listedModel `json:"data"`
	}
	if err := e.ask(ctx, e.at(e.version+"/models"), nil, &list); err != nil {
		return nil, err
	}
	if list.Object != "list" && list.Data == nil {
		return nil, errors.New(e.host + " answers, but not with a list of models")
	}
	var ids []string
	for _, m := range list.Data {
		ids = append(ids, m.ID)
	}
	// The list does not say what a model is for, but one that only embeds says so in its name.
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" || strings.Contains(strings.ToLower(id), "embed") }), nil
}
