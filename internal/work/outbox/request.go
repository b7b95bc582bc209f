package outbox

import (
	"cmp"
	"context"
	"net/http"

	"leather/internal/base/expr"
	"leather/internal/work/outbox/notify"
	"leather/internal/work/request"
)

// Shown returns the request of an http delivery, filled in from values, with its secrets as the file spells them.
func (d Delivery) Shown(ctx context.Context, values expr.Source) (request.Request, error) {
	return d.build(ctx, request.Builder{Values: values, Secrets: request.AsWritten{}})
}

func (d Delivery) build(ctx context.Context, b request.Builder) (request.Request, error) {
	spec := d.Request
	spec.Method = cmp.Or(spec.Method, http.MethodPost)
	return b.Build(ctx, spec, &request.Body{Content: d.Content(), MediaType: d.MediaType})
}

func (s *sender) post(ctx context.Context, d Delivery, key string) error {
	secrets := request.Resolved{Resolver: s.secrets, BaseDir: d.Path, UnsetIsEmpty: true}
	r, err := d.build(ctx, request.Builder{Values: d.Values, Secrets: secrets})
	if err != nil {
		return err
	}
	call, err := r.Call(ctx, key, s.guarded)
	if err != nil {
		return notify.Unsendable(err)
	}
	return notify.Post(call)
}
