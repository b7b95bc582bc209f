package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"
)

const (
	connections = 32
	payloadSize = 2048
)

// A sender posts signed webhooks, each a new item. Items are numbered from 1.
type sender struct {
	client *http.Client
	url    string
	sent   int
}

func newSender(url string) sender {
	return sender{url: url, client: &http.Client{Timeout: time.Minute, Transport: &http.Transport{MaxIdleConnsPerHost: connections}}}
}

// payload returns JSON that differs for every item.
func payload(item int) []byte {
	const alphabet = "abcdefghijklmnopqrstuvwxyz      "
	src := rand.NewPCG(uint64(item), 0)
	b := fmt.Appendf(make([]byte, 0, payloadSize), `{"item":"bench-item-%d","text":"`, item)
	for len(b) < payloadSize-2 {
		b = append(b, alphabet[src.Uint64()%uint64(len(alphabet))])
	}
	return append(b, `"}`...)
}

func (s *sender) post(ctx context.Context, item int) error {
	body := payload(item)
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url+webhookPath, bytes.NewReader(body))
	if err != nil {
		return err
	}
	mac := hmac.New(sha256.New, []byte(webhookSecret))
	mac.Write(body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("X-Hub-Signature-256", "sha256="+hex.EncodeToString(mac.Sum(nil)))
	req.Header.Set("X-GitHub-Delivery", fmt.Sprint("delivery-", item))
	resp, err := s.client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err := io.Copy(io.Discard, resp.Body); err != nil {
		return err
	}
	if resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("item %d was answered %s", item, resp.Status)
	}
	return nil
}

// send posts one item, and returns its number.
func (s *sender) send(ctx context.Context) (int, error) {
	s.sent++
	return s.sent, s.post(ctx, s.sent)
}

// A batch is the outcome of a flood.
type batch struct {
	waits     []time.Duration // There is one for each acknowledgement.
	perSecond float64
}

// flood posts n items over all connections, as fast as they are acknowledged. One refusal fails it.
func (s *sender) flood(ctx context.Context, n int) (batch, error) {
	var (
		wg   sync.WaitGroup
		next atomic.Int64
		errs [connections]error
	)
	waits := make([]time.Duration, n)
	began := time.Now()
	for c := range connections {
		wg.Go(func() {
			for errs[c] == nil {
				i := int(next.Add(1))
				if i > n {
					return
				}
				sent := time.Now()
				errs[c] = s.post(ctx, s.sent+i)
				waits[i-1] = time.Since(sent)
			}
		})
	}
	wg.Wait()
	s.sent += n
	return batch{waits, rate(n, time.Since(began))}, cmp.Or(errs[:]...)
}
