// Package poll finds a Worker's items: in JSON arrays, feeds, pages, drop
// folders and mailboxes. It keeps nothing durable; its caller stores what has been seen.
package poll

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/httpx"
	"leather/internal/base/secret"
)

const (
	timeout       = 30 * time.Second
	maxReplyBytes = 4 << 20
	maxRetryAfter = 5 * time.Minute
	// readerVersion changes when replies that were read before must be read once more, as for keys of a new form.
	readerVersion = "2"
)

// Validators are what one poll tells the next. Store them together with the
// items, never before: they stop those items from being fetched again.
type Validators struct {
	ETag         string `json:"etag,omitempty"`
	LastModified string `json:"lastModified,omitempty"`
	PageHash     string `json:"pageHash,omitempty"`
	// Paged says that the reply had a next page, which can change while the first does not.
	Paged bool `json:"paged,omitempty"`
	// Spec identifies the request and how its reply was read. After an edit to
	// either, an unchanged reply must be read again.
	Spec string `json:"spec,omitempty"`
}

// Batch is the result of one poll.
type Batch struct {
	Items      []Item
	Validators Validators
	// Dropped counts the objects that lack the dedup key.
	Dropped int
	// Next is the address of a JSON reply's next page, for [FetchNext]. It may hold secrets.
	Next string
	// Digest identifies the reply's content.
	Digest string
}

// Item is one piece of work.
type Item struct {
	// Key is unique in its batch. An item with none is never deduplicated.
	Key string
	// Payload is a compact JSON object. It is nil for a file or a message, whose details stand for it.
	Payload json.RawMessage
	// Content, Name, MediaType and Details are its hide's.
	Content         []byte
	Name, MediaType string
	Details         map[string]string

	// A feed's entry is also recognised by its aliases. Its traits are only stored, for a later poll to recognise it by.
	aliases, traits []string
	// label is an entry's id, or else its link.
	label string
	// anonymous is set for an entry with no id.
	anonymous *anonymousEntry
	// entry is set for a feed's, until its article is fetched.
	entry *entry
	// fingerprint tells apart two files of one key.
	fingerprint string
}

// Error is a failed poll. It holds no credentials or query values of the URL.
type Error struct {
	// RetryAfter is the pause that the server asked for, up to five minutes, or 0.
	RetryAfter time.Duration
	// Status is that of the server's refusal, or 0.
	Status int

	message string
}

// Error implements error.
func (e *Error) Error() string { return e.message }

// Fetch polls w's URL once. An unchanged reply gives a batch with no items.
func Fetch(ctx context.Context, w *api.Worker, secrets *secret.Resolver, prev Validators) (*Batch, error) {
	batch, err := fetch(ctx, w, secrets, prev, "")
	return batch, scrubbed(err, secrets)
}

// FetchNext reads the page at a batch's Next.
func FetchNext(ctx context.Context, w *api.Worker, secrets *secret.Resolver, next string) (*Batch, error) {
	batch, err := fetch(ctx, w, secrets, Validators{}, next)
	return batch, scrubbed(err, secrets)
}

func scrubbed(err error, secrets *secret.Resolver) error {
	if err == nil {
		return nil
	}
	failure := &Error{message: secrets.Scrub(err.Error())}
	if refusal, ok := errors.AsType[*Error](err); ok {
		failure.RetryAfter, failure.Status = refusal.RetryAfter, refusal.Status
	}
	return failure
}

func fetch(ctx context.Context, w *api.Worker, secrets *secret.Resolver, prev Validators, next string) (*Batch, error) {
	call, sent, err := prepare(ctx, w, secrets)
	if err != nil {
		return nil, err
	}
	if next != "" {
		if err := setPage(call, next); err != nil {
			return nil, err
		}
	}
	spec := digest(readerVersion, fmt.Sprint(w.Spec.URL, w.Spec.Headers), w.Spec.Format, w.Spec.ItemsPath, w.Spec.Output.DedupKey)
	if w.Spec.Encoding != "" {
		spec += " " + w.Spec.Encoding
	}
	if prev.Spec == spec || prev.Spec == "" {
		call.Default("If-None-Match", prev.ETag)
		call.Default("If-Modified-Since", prev.LastModified)
	}
	reply, err := call.Do(timeout)
	if err != nil {
		return nil, errors.New(call.Explain(err, timeout))
	}
	defer reply.Body.Close()
	if reply.StatusCode == http.StatusNotModified || reply.StatusCode == http.StatusNoContent {
		batch := &Batch{Validators: prev}
		if w.Spec.Output.DedupKey != "" {
			batch.Next = nextPage(reply) // A full page stays the same when a second one appears.
			batch.Validators.Paged = prev.Paged || batch.Next != ""
		}
		return batch, nil
	}
	body, err := io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	switch {
	case reply.StatusCode/100 != 2:
		return nil, refusalOf(reply)
	case err != nil:
		return nil, errors.New(call.Explain(err, timeout))
	case len(body) > maxReplyBytes:
		return nil, fmt.Errorf("the reply is larger than the limit of %d MiB", maxReplyBytes>>20)
	}

	doc := decodeReply(body, reply.Header.Get("Content-Type"), w.Spec.Encoding)
	doc.text = sent.Scrub(doc.text) // A private feed repeats its token in its links.
	batch := &Batch{Digest: digest(doc.text)}
	batch.Validators = Validators{ETag: reply.Header.Get("ETag"), LastModified: reply.Header.Get("Last-Modified"), Spec: spec}
	format, err := doc.format(w.Spec)
	if format == "json" && w.Spec.FullArticle {
		return nil, errors.New("the reply is JSON and no feed, so it has no articles; remove fullArticle")
	}
	switch format {
	case "json":
		err = batch.readJSON(doc.text, w.Spec.ItemsPath, w.Spec.Output.DedupKey)
		// Some servers name a next page even after the last.
		if len(batch.Items)+batch.Dropped > 0 {
			batch.Next = nextPage(reply)
			batch.Validators.Paged = batch.Next != ""
		}
	case "feed":
		err = batch.readFeed(doc.text, feedBase(w, call, reply, sent))
		if err != nil {
			err = fmt.Errorf("the reply is not an RSS, Atom or JSON feed: %s", call.Excerpt(err.Error()))
		}
	case "page":
		err = batch.readPage(doc, publicAddress(w), prev.PageHash)
	}
	return batch, err
}

func refusalOf(reply *http.Response) *Error {
	wait, _ := httpx.RetryAfter(reply.Header, maxRetryAfter)
	message := strings.TrimSpace(fmt.Sprintf("status %d %s", reply.StatusCode, http.StatusText(reply.StatusCode)))
	return &Error{RetryAfter: wait, Status: reply.StatusCode, message: message}
}

// publicAddress returns a worker's URL, or "" if a secret or a variable is part of it.
func publicAddress(w *api.Worker) string {
	if strings.Contains(w.Spec.URL.Text, "{{") {
		return ""
	}
	return w.Spec.URL.Text
}

// prepare returns the request, and the secrets that are in it.
func prepare(ctx context.Context, w *api.Worker, secrets *secret.Resolver) (*httpx.Call, *secret.Resolver, error) {
	address, err := secrets.Value(ctx, w.Spec.URL, w.Origin.BaseDir)
	if err != nil {
		return nil, nil, fmt.Errorf("url: %w", err)
	}
	headers, err := secrets.Values(ctx, w.Spec.Headers, w.Origin.BaseDir)
	if err != nil {
		return nil, nil, fmt.Errorf("header %w", err)
	}
	call, err := httpx.NewCall(ctx, http.MethodGet, address, headers, "")
	if err == nil && !w.Spec.URL.Secret.IsZero() {
		call.Hide(call.URL.Hostname())
	}
	return call, secrets.Within(append(slices.Collect(maps.Values(headers)), address)...), err
}

// add appends an item, unless the batch has its key already.
func (b *Batch) add(seen map[string]bool, item Item) {
	if item.Key == "" || !seen[item.Key] {
		seen[item.Key] = true
		item.Content, item.MediaType = item.Payload, "application/json"
		b.Items = append(b.Items, item)
	}
}

// feedBase returns the address that a feed came from, unless that is or holds a secret.
func feedBase(w *api.Worker, call *httpx.Call, reply *http.Response, sent *secret.Resolver) linkBase {
	base := newLinkBase(reply.Request.URL.String())
	isSecret := !w.Spec.URL.Secret.IsZero() || !strings.HasPrefix(sent.Scrub(call.URL.String()), "http")
	if isSecret || sent.Scrub(base.address.String()) != base.address.String() {
		return linkBase{}
	}
	return base
}

func digest(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

// encode leaves <, > and & alone: a model reads the result.
func encode(payload any) ([]byte, error) {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(payload)
	return []byte(strings.TrimSpace(out.String())), err
}
