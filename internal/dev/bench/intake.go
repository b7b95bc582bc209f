package main

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
)

// echoRate returns E, the rate at which this machine answers the same webhooks
// from a handler that only echoes them. Targets in terms of it carry to other machines.
func (t *trial) echoRate() (float64, error) {
	if t.echoes > 0 {
		return t.echoes, nil
	}
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // The sender reports any failure.
		w.WriteHeader(http.StatusAccepted)
		_, _ = w.Write(body)
	}))
	defer echo.Close()
	s := newSender(echo.URL)
	b, err := s.flood(t.ctx, t.size(20_000))
	if err != nil {
		return 0, err
	}
	t.echoes = b.perSecond
	t.note("E, the rate of a bare HTTP echo", t.echoes, perSecond)
	return t.echoes, nil
}

// intake measures acknowledgements alone.
func intake(t *trial) error {
	echoes, err := t.echoRate()
	if err != nil {
		return err
	}
	s, err := t.serve(workspace{}, blocked)
	if err != nil {
		return err
	}
	var b batch
	cost, err := s.cost(func() (err error) {
		b, err = s.flood(t.ctx, t.size(2000))
		return err
	})
	if err != nil {
		return err
	}
	t.report("webhooks acknowledged, against E/3", b.perSecond, perSecond, atLeast(echoes/3))
	t.report("wait for an acknowledgement, p99", percentile(b.waits, 99), millis, under(30))
	t.note("CPU for each", ms(cost.cpu)/float64(s.sent), cpuMillis)
	return nil
}

// backlog compares intake into a deep queue with intake into a shallow one.
func backlog(t *trial) error {
	s, err := t.serve(workspace{}, blocked)
	if err != nil {
		return err
	}
	var rates []float64
	for _, depth := range []int{t.size(10_000), t.size(100_000)} {
		if _, err := s.flood(t.ctx, max(depth-s.sent, 0)); err != nil {
			return err
		}
		b, err := s.flood(t.ctx, t.size(2000))
		if err != nil {
			return err
		}
		rates = append(rates, b.perSecond)
		t.note(fmt.Sprintf("intake with %d waiting", depth), b.perSecond, perSecond)
	}
	t.report("the second rate over the first", 100*rates[1]/rates[0], percent, atLeast(80))
	return nil
}
