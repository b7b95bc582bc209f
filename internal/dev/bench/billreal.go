package main

import (
	"errors"
	"fmt"
	"sync"
	"time"

	"leather/internal/dev/realmodel"
)

// realReplyTokens is where the proxy ends a reply of the real model.
const realReplyTokens = 128

// A candidate is one binary, with an Ollama of its own.
type candidate struct {
	name   string
	server *server
	proxy  *realmodel.Proxy

	// These describe its last reading.
	took  time.Duration
	calls []realmodel.Call
}

// realBill times long inputs on a real model, with the binary and with the
// baseline. They work at once, a core each, so that both meet the same load.
func realBill(t *trial) error {
	install, err := realmodel.Find()
	if err != nil {
		return err
	}
	baselineBin, err := t.buildBaseline()
	if err != nil {
		return err
	}
	current, err := t.startCandidate(install, "this binary", t.bin)
	if err != nil {
		return err
	}
	baseline, err := t.startCandidate(install, t.baseline, baselineBin)
	if err != nil {
		return err
	}
	for _, kilobytes := range []int{t.size(24), t.size(100)} {
		text := realmodel.Text(kilobytes, kilobytes<<10)
		var currentErr, baselineErr error
		var wg sync.WaitGroup
		wg.Go(func() { currentErr = current.read(text) })
		wg.Go(func() { baselineErr = baseline.read(text) })
		wg.Wait()
		if err := errors.Join(currentErr, baselineErr); err != nil {
			return err
		}
		baseline.report(t, kilobytes)
		current.report(t, kilobytes)
		share := 100 * current.took.Seconds() / baseline.took.Seconds()
		t.report(fmt.Sprintf("%d KB: wall time, against %s's", kilobytes, baseline.name), share, percent, atMost(50))
	}
	return nil
}

// startCandidate starts a binary on an Ollama that has loaded the model. The window is
// set on the server, since a binary that cannot ask for one has its prompts cut.
func (t *trial) startCandidate(install realmodel.Install, name, bin string) (*candidate, error) {
	ollama, err := install.StartOllama(t.ctx, fmt.Sprint("OLLAMA_CONTEXT_LENGTH=", realmodel.Window), "OLLAMA_KEEP_ALIVE=-1")
	if err != nil {
		return nil, err
	}
	t.cleanups = append(t.cleanups, ollama.Close)
	if err := ollama.Load(t.ctx, realmodel.Whole); err != nil {
		return nil, err
	}
	proxy := realmodel.NewProxy(ollama, realReplyTokens)
	t.cleanups = append(t.cleanups, proxy.Close)
	s, err := t.serveReader(reader{bin: bin, endpoint: proxy.URL, model: string(realmodel.Whole)})
	if err != nil {
		return nil, err
	}
	return &candidate{name: name, server: s, proxy: proxy}, nil
}

func (c *candidate) read(text string) error {
	earlier := len(c.proxy.Calls())
	took, err := c.server.read(text)
	c.took = took
	c.calls = c.proxy.Calls()[earlier:]
	return err
}

func (c *candidate) report(t *trial, kilobytes int) {
	promptTokens, completionTokens := 0, 0
	for _, call := range c.calls {
		promptTokens += call.PromptTokens()
		completionTokens += call.CompletionTokens()
	}
	t.note(fmt.Sprintf("%d KB, %s: wall time", kilobytes, c.name), c.took.Seconds(), seconds)
	t.note("  calls", float64(len(c.calls)), plain)
	t.note("  prompt tokens", float64(promptTokens), plain)
	t.note("  completion tokens", float64(completionTokens), plain)
}
