package tracing

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"sync/atomic"
	"time"

	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"leather/internal/base/backoff"
)

// retryable are the replies after which OTLP lets a batch be sent again.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// collector sends spans as OTLP over HTTP. The SDK's own HTTP client would link all of gRPC.
type collector struct {
	url        *url.URL
	header     http.Header
	json, gzip bool
	http       *http.Client
	log        *slog.Logger
	// stopping is closed once the process waits for the last spans, which ends retries.
	stopping chan struct{}
	failing  atomic.Bool
}

// Start implements otlptrace.Client.
func (*collector) Start(context.Context) error { return nil }

// Stop implements otlptrace.Client.
func (c *collector) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces implements otlptrace.Client. It tries until ctx ends, and logs an outage once and not for each batch.
func (c *collector) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	body, err := c.encode(spans)
	if err != nil {
		return err
	}
	pauses := backoff.Exponential{Base: time.Second, Max: time.Minute}
	last := false
	for n := 1; ; n++ {
		again, err := c.post(ctx, body)
		c.logOutage(err)
		if !again || last {
			return nil
		}
		select {
		case <-time.After(pauses.Pause(n)):
		case <-c.stopping:
			last = true
		case <-ctx.Done():
			return nil
		}
	}
}

func (c *collector) logOutage(err error) {
	switch was := c.failing.Swap(err != nil); {
	case err != nil && !was:
		c.log.Warn("cannot send traces; runs go on without", "collector", c.url.Host, "error", err)
	case err == nil && was:
		c.log.Info("sending traces again", "collector", c.url.Host)
	}
}

func (c *collector) encode(spans []*tracepb.ResourceSpans) ([]byte, error) {
	// OTLP defines TracesData to be the export request's equal on the wire.
	marshal := proto.Marshal
	if c.json {
		spellIDsInHex(spans)
		marshal = protojson.MarshalOptions{UseEnumNumbers: true}.Marshal
	}
	body, err := marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil || !c.gzip {
		return body, err
	}
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err = w.Write(body)
	err = errors.Join(err, w.Close())
	return packed.Bytes(), err
}

// spellIDsInHex replaces each id with the bytes whose base64 is its hex, as OTLP wants hex where protojson writes base64.
func spellIDsInHex(all []*tracepb.ResourceSpans) {
	spell := func(ids ...*[]byte) {
		for _, id := range ids {
			*id, _ = base64.StdEncoding.DecodeString(hex.EncodeToString(*id)) // 16 or 32 hex digits are always base64
		}
	}
	for _, resource := range all {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				spell(&span.TraceId, &span.SpanId, &span.ParentSpanId)
				for _, link := range span.GetLinks() {
					spell(&link.TraceId, &link.SpanId)
				}
			}
		}
	}
}

func (c *collector) post(ctx context.Context, body []byte) (again bool, err error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url.String(), bytes.NewReader(body))
	if err != nil {
		return false, err
	}
	req.Header = c.header.Clone()
	req.Header.Set("Content-Type", "application/x-protobuf")
	if c.json {
		req.Header.Set("Content-Type", "application/json")
	}
	if c.gzip {
		req.Header.Set("Content-Encoding", "gzip")
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return true, errors.Unwrap(err) // without the URL, which may hold a key
	}
	defer resp.Body.Close()
	_, _ = io.CopyN(io.Discard, resp.Body, 1<<16) // so that the connection is used again
	if resp.StatusCode/100 != 2 {
		return slices.Contains(retryable, resp.StatusCode), fmt.Errorf("it answered %s", resp.Status)
	}
	return false, nil
}
