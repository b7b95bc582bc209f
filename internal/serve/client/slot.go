package client

import (
	"context"
	"net/http"
	"net/url"

	"leather/store"
)

// Slots returns a function that waits for a slot of a Model in the state
// directory's server. With no server there is nobody to share with, and it returns at once.
func Slots(at store.Location) func(ctx context.Context, model string) (giveBack func()) {
	transport := socketTransport(at)
	transport.DisableKeepAlives = true
	c := &Client{base: localBase, http: &http.Client{Transport: transport}}
	return func(ctx context.Context, model string) func() {
		loan, err := c.open(ctx, http.MethodPost, "slot", url.Values{"model": {model}}, nil)
		if err != nil {
			return func() {}
		}
		return func() { _ = loan.Close() }
	}
}
