package client

import (
	"context"
	"encoding/json"
	"net/http"

	"leather/api"
	"leather/internal/serve/wire"
)

// Search returns the runs, artifacts and hides that have some words, or whose ids start with them. The query's Kind may be nil.
func (c *Client) Search(ctx context.Context, words string, q Query) (wire.Found[api.Named], error) {
	params := q.params()
	params.Set("q", words)
	if q.Kind != nil {
		params.Set("kind", q.Kind.Plural())
	}
	reply, err := call[wire.Found[json.RawMessage]](ctx, c, http.MethodGet, "search", params, nil)
	found := wire.Found[api.Named]{Items: []wire.Hit[api.Named]{}, Metadata: reply.Metadata, Unindexed: reply.Unindexed}
	for _, hit := range reply.Items {
		record, err := api.Decode(hit.Record)
		if err != nil {
			return found, err
		}
		found.Items = append(found.Items, wire.Hit[api.Named]{Record: record, Snippet: hit.Snippet})
	}
	return found, err
}
