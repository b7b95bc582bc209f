package client

import (
	"context"
	"io"
	"net/http"
)

// inProcess calls a handler, and streams its reply.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(req.Context())
	req = req.Clone(ctx)
	if req.Body == nil {
		req.Body = http.NoBody
	}
	in, out := io.Pipe()
	w, done := &piped{PipeWriter: out, header: http.Header{}, begun: make(chan struct{})}, make(chan struct{})
	go func() {
		defer close(done)
		defer req.Body.Close()
		p.ServeHTTP(w, req)
		w.Flush()
		_ = out.CloseWithError(ctx.Err())
	}()
	<-w.begun
	return &http.Response{
		StatusCode: w.code, Status: http.StatusText(w.code), Header: w.sent, Body: pipedBody{in, cancel, done},
	}, nil
}

// piped is the handler's end. begun is closed once code and sent are set.
type piped struct {
	*io.PipeWriter
	header, sent http.Header
	code         int
	begun        chan struct{}
}

func (w *piped) Header() http.Header { return w.header }
func (w *piped) Flush()              { w.WriteHeader(http.StatusOK) }

func (w *piped) WriteHeader(code int) {
	if w.code == 0 {
		w.code = code
		w.sent = w.header.Clone()
		close(w.begun)
	}
}

func (w *piped) Write(data []byte) (int, error) {
	w.Flush()
	return w.PipeWriter.Write(data)
}

// pipedBody is the caller's end. Closing it ends the handler, and waits for that.
type pipedBody struct {
	*io.PipeReader
	cancel func()
	done   <-chan struct{}
}

func (b pipedBody) Close() error {
	b.cancel()
	err := b.PipeReader.Close()
	<-b.done
	return err
}
