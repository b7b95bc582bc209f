//go:build peers

package main

import (
	"fmt"
	"regexp"
	"sync"
	"testing"

	"leather/api"
	"leather/internal/dev/modeltest"
)

func TestKeysAndRatesHoldAcrossNodes(t *testing.T) {
	const keys, each, rate = 4, 10, 30
	o := newSharedOffice(t, officeSpecs{model: "concurrency: 8", queue: "concurrency: 8"})
	o.controlFlow(fmt.Sprintf(`key: "{{input.key}}", rate: %d/h`, rate))
	var (
		mu   sync.Mutex
		seen = map[string]string{}
	)
	entry := regexp.MustCompile(`"key":"(\d)","n":(\d)`)
	o.model.Reply(func(r modeltest.Request) modeltest.Response {
		if m := entry.FindStringSubmatch(r.LastUser()); m != nil {
			mu.Lock()
			defer mu.Unlock()
			seen[m[1]] += m[2]
			if twice := o.count("(SELECT key FROM items WHERE state = 1 GROUP BY key HAVING count(*) > 1) AS keys"); twice > 0 {
				t.Errorf("%d keys run twice at once", twice)
			}
		}
		return modeltest.Response{Content: "done"}
	})
	o.startNodes("a b", "--max-runs", "2")
	for i := range keys * each {
		payload := fmt.Appendf(nil, `{"key":"%d","n":%d}`, i%keys, i/keys)
		must(t, o.store.Enqueue(t.Context(), api.Item{Queue: "inbox", Payload: payload}))
	}
	o.await(rate, api.Succeeded)
	o.shows("the rate of 30/h is spent", "describe", "curing/job")
	o.same("runs", rate, o.count("runs"))

	o.controlFlow(`key: "{{ input.key }}"`)
	o.await(keys*each, api.Succeeded)
	mu.Lock()
	defer mu.Unlock()
	const inOrder = "0123456789"
	o.same("the order of each key", map[string]string{"0": inOrder, "1": inOrder, "2": inOrder, "3": inOrder}, seen)
}

func TestANodeSupersedesTheRunOfAnother(t *testing.T) {
	o := newSharedOffice(t, officeSpecs{queue: "concurrency: 4"})
	o.controlFlow(`key: all, supersede: true`)
	o.model.Hold()
	o.startNodes("a b")
	o.ingest("job", "first")
	o.awaitRequests(1)
	for _, text := range []string{"second", "third", "last"} {
		o.ingest("job", text)
	}
	o.shows("superseded: 3", "describe", "curing/job")
	o.model.Release()
	o.await(1, api.Succeeded)
	o.same("items left, and drops", []int{0, 3}, []int{o.count("items"), o.count("events WHERE reason = 'Superseded'")})
}
