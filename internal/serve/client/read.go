package client

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/fields"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/serve/wire"
	"leather/internal/work/step"
)

// Query picks objects of one kind.
type Query struct {
	Kind *api.Kind
	// Labels and Fields are selectors, as kubectl takes them.
	Labels, Fields string
	// Limit is the most records to list; 0 is all.
	Limit int
	// Since, if set, takes only the records created within that time.
	Since time.Duration
}

// Named returns the query for one object.
func Named(ref api.Ref) Query {
	return Query{Kind: api.FindKind(ref.Kind), Fields: fields.OneTermEqualSelector("metadata.name", ref.Name).String()}
}

func (q Query) params() url.Values {
	params := url.Values{"labelSelector": {q.Labels}, "fieldSelector": {q.Fields}, "limit": {strconv.Itoa(q.Limit)}}
	if q.Since != 0 {
		params.Set("since", q.Since.String())
	}
	return params
}

// List is what a query picked: resources by name, or records newest first.
type List struct {
	Items []api.Named
	// More says that the limit left some out.
	More bool
	// Version is where a watch takes over.
	Version string
}

func pathOf(ref api.Ref) string {
	return api.FindKind(ref.Kind).Plural() + "/" + url.PathEscape(ref.Name)
}

// Get returns one resource or record.
func (c *Client) Get(ctx context.Context, ref api.Ref) (api.Named, error) {
	data, err := call[json.RawMessage](ctx, c, http.MethodGet, pathOf(ref), nil, nil)
	if err != nil {
		return nil, err
	}
	return api.Decode(data)
}

// List returns what a query picks.
func (c *Client) List(ctx context.Context, q Query) (List, error) {
	reply, err := call[wire.List[json.RawMessage]](ctx, c, http.MethodGet, q.Kind.Plural(), q.params(), nil)
	list := List{
		Items: make([]api.Named, len(reply.Items)), More: reply.Metadata.Continue != "", Version: reply.Metadata.ResourceVersion,
	}
	for i, data := range reply.Items {
		if err == nil {
			list.Items[i], err = api.Decode(data)
		}
	}
	return list, err
}

// Resources returns all resources.
func (c *Client) Resources(ctx context.Context) (api.Set, error) {
	reply, err := call[wire.List[json.RawMessage]](ctx, c, http.MethodGet, "resources", nil, nil)
	set := api.Set{}
	for _, data := range reply.Items {
		named, err := api.Decode(data)
		if err != nil {
			return nil, err
		}
		if obj, ok := named.(api.Object); ok {
			set[obj.Ref()] = obj
		}
	}
	return set, err
}

// Journal calls each for every step of a run. With follow and a server, it goes on until either ends.
func (c *Client) Journal(ctx context.Context, run string, follow bool, each func(agent.Step) error) error {
	return lines(ctx, c, pathOf(api.Ref{Kind: api.KindRun, Name: run})+"/journal",
		url.Values{"follow": {strconv.FormatBool(follow)}}, each)
}

// Given returns what a run was started with.
func (c *Client) Given(ctx context.Context, run string) (step.Given, error) {
	return call[step.Given](ctx, c, http.MethodGet, pathOf(api.Ref{Kind: api.KindRun, Name: run})+"/input", nil, nil)
}

// Content returns the first bytes of a hide, up to a limit.
func (c *Client) Content(ctx context.Context, hide string, limit int64) ([]byte, error) {
	r, err := c.open(ctx, http.MethodGet, pathOf(api.Ref{Kind: api.KindHide, Name: hide})+"/content", nil, nil)
	if err != nil {
		return nil, err
	}
	defer r.Close()
	return io.ReadAll(io.LimitReader(r, limit))
}

// Document returns what a model reads of a hide.
func (c *Client) Document(ctx context.Context, hide string) (wire.Document, error) {
	return call[wire.Document](ctx, c, http.MethodGet, pathOf(api.Ref{Kind: api.KindHide, Name: hide})+"/document", nil, nil)
}

// DeadLetters returns what waits in a queue, or with "" in any dead-letter queue.
func (c *Client) DeadLetters(ctx context.Context, queue string) ([]api.Item, error) {
	return call[[]api.Item](ctx, c, http.MethodGet, "deadletters", url.Values{"queue": {queue}}, nil)
}

// Top adds up each agent's runs of the last while, or with 0 all that are stored.
func (c *Client) Top(ctx context.Context, since time.Duration) ([]wire.AgentUsage, error) {
	params := url.Values{}
	if since != 0 {
		params.Set("since", since.String())
	}
	return call[[]wire.AgentUsage](ctx, c, http.MethodGet, "top", params, nil)
}

// Rollout returns an agent's revisions, and which of them serves.
func (c *Client) Rollout(ctx context.Context, agent api.Ref, withContent bool) (api.Rollout, error) {
	return call[api.Rollout](ctx, c, http.MethodGet, pathOf(agent)+"/revisions",
		url.Values{"content": {strconv.FormatBool(withContent)}}, nil)
}

// Access returns what it takes to use the server's TLS listener. host is how the caller knows its machine, or "".
func (c *Client) Access(ctx context.Context, host string) (wire.Access, error) {
	return call[wire.Access](ctx, c, http.MethodGet, "access", url.Values{"host": {host}}, nil)
}

// Link returns the address of DevTools with its token, or "" if the server has no API listener.
func (c *Client) Link(ctx context.Context) (string, error) {
	link, err := call[wire.Link](ctx, c, http.MethodGet, "link", nil, nil)
	return link.URL, err
}
