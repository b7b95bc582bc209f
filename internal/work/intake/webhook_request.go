package intake

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"leather/api"
	"leather/internal/work/intake/webhook"
)

// verify reads and authenticates a request, and returns its payload. With an error comes the status to refuse it with.
func (h *Webhooks) verify(
	hook *api.Webhook, w http.ResponseWriter, r *http.Request,
) (d webhook.Delivery, payload []byte, status int, err error) {
	if r.Method != http.MethodPost {
		w.Header().Set("Allow", http.MethodPost)
		return d, nil, http.StatusMethodNotAllowed, errors.New("a webhook takes only POST")
	}
	body, status, err := readBody(w, r, hook.Spec.MaxBodyBytes)
	if err != nil {
		return d, nil, status, err
	}
	key, err := h.Secret(r.Context(), hook)
	if err != nil || api.IsSuspended(hook) || webhook.CheckSecret(hook.Spec.Scheme, key) != nil {
		// The sender is not yet authenticated, so only the webhook's status gives the cause.
		return d, nil, http.StatusServiceUnavailable, fmt.Errorf("%s is not ready", hook.Ref())
	}
	d, err = webhook.Verify(hook.Spec.Scheme, key, r, body, time.Now())
	if err != nil {
		return d, nil, http.StatusUnauthorized, err
	}
	payload = webhook.Payload(body)
	if int64(len(payload)) > hook.Spec.MaxBodyBytes {
		return d, nil, http.StatusRequestEntityTooLarge, tooLarge(hook.Spec.MaxBodyBytes)
	}
	return d, payload, 0, nil
}

func tooLarge(limit int64) error {
	return fmt.Errorf("the body is larger than maxBodyBytes, %d", limit)
}

// readBody lets a form be as large as a payload of the limit can become in it.
func readBody(w http.ResponseWriter, r *http.Request, limit int64) (body []byte, status int, err error) {
	encodedLimit := limit
	if strings.HasPrefix(r.Header.Get("Content-Type"), formMediaType) {
		encodedLimit = int64(len(webhook.FormPrefix)) + limit*webhook.FormGrowth
	}
	if r.ContentLength > encodedLimit {
		return nil, http.StatusRequestEntityTooLarge, tooLarge(limit)
	}
	body, err = io.ReadAll(http.MaxBytesReader(w, r.Body, encodedLimit))
	switch {
	case errors.As(err, new(*http.MaxBytesError)):
		return nil, http.StatusRequestEntityTooLarge, tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, http.StatusRequestTimeout, errors.New("the body came too slowly")
	case err != nil:
		return nil, http.StatusBadRequest, fmt.Errorf("read the body: %w", err)
	}
	return body, 0, nil
}
