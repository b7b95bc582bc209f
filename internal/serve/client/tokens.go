package client

import (
	"context"
	"net/http"
	"net/url"

	"leather/api"
	"leather/internal/serve/wire"
)

// Self returns what this client's own token may do.
func (c *Client) Self(ctx context.Context) (wire.Self, error) {
	return call[wire.Self](ctx, c, http.MethodGet, "self", nil, nil)
}

// Tokens lists the tokens that have a name.
func (c *Client) Tokens(ctx context.Context) ([]api.Token, error) {
	return call[[]api.Token](ctx, c, http.MethodGet, "tokens", nil, nil)
}

// CreateToken stores a token, and returns it with its secret.
func (c *Client) CreateToken(ctx context.Context, t api.Token) (wire.NewToken, error) {
	return post[wire.NewToken](ctx, c, "tokens", t)
}

// RevokeToken removes a token.
func (c *Client) RevokeToken(ctx context.Context, name string) error {
	_, err := call[struct{}](ctx, c, http.MethodPost, "tokens/"+url.PathEscape(name)+"/revoke", nil, nil)
	return err
}
