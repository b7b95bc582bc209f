package controllers

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"

	"leather/api"
)

// echoWait bounds the wait for the leader, who may be dead, to store what this node has found.
const echoWait = time.Second

// nodeStatus is what one node makes of a resource.
type nodeStatus struct {
	// Of is the [edition] that it describes.
	Of     string `json:"of"`
	Status string `json:"status"`
}

// edition changes with whatever in a resource calls for a new status.
func edition(obj api.Object) string {
	h := obj.Head()
	return fmt.Sprintln(h.UID, h.Generation, h.Suspended, h.Triggers, h.Origin.SyncError)
}

// packStatuses compresses, as every renewal of a lease reads every report.
func packStatuses(statuses map[string]nodeStatus) []byte {
	var packed bytes.Buffer
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)  // the level is valid
	_, _ = json.NewEncoder(w).Encode(statuses), w.Close() // a buffer takes anything
	return packed.Bytes()
}

// unpackStatuses returns nil for a node that reports none.
func unpackStatuses(packed []byte) (statuses map[string]nodeStatus) {
	if r, err := gzip.NewReader(bytes.NewReader(packed)); err != nil || json.NewDecoder(r).Decode(&statuses) != nil {
		return nil
	}
	return statuses
}

// publish takes the outcome of a pass, without the busy counters: those are read from the store when they are shown.
func (c *membership) publish(ref api.Ref, obj api.Object) {
	if obj == nil {
		c.change(func() bool {
			delete(c.statuses, ref.String())
			delete(c.own.Holds, ref.String())
			c.packed = nil
			return true
		})
		return
	}
	obj = obj.Copy()
	api.ClearCounters(obj)
	data, _ := json.Marshal(obj.StatusValue()) // a status always encodes
	c.change(func() bool {
		was, now := c.statuses[ref.String()], nodeStatus{edition(obj), string(data)}
		if was != now {
			c.statuses[ref.String()], c.packed = now, nil
		}
		return was != now
	})
}

// settle returns once the stored statuses include this node's, or the leader has had time to see to that.
func (c *membership) settle(ctx context.Context) error {
	if !c.shared {
		return nil
	}
	c.change(func() bool { c.reporting = true; return false })
	if err := c.exchange(ctx); err != nil {
		return err
	}
	for deadline := time.Now().Add(echoWait); ; time.Sleep(exchangePause / 2) {
		if echoed, err := c.echoed(ctx); echoed || err != nil || time.Now().After(deadline) {
			return err
		}
	}
}

func (c *membership) echoed(ctx context.Context) (bool, error) {
	c.exchanging.Lock()
	defer c.exchanging.Unlock()
	if err := c.board.catchUp(c.system.opts.Store.Read(ctx)); err != nil {
		return false, err
	}
	for ref, stored := range c.board.stored {
		own, status := c.system.Catalog().Get(ref), stored.CommonStatus()
		if own == nil || own.CommonStatus().Condition(api.Ready) == nil {
			continue
		}
		if status.ObservedGeneration < stored.Head().Generation || !slices.Contains(status.Nodes, lineOf(c.node.Name(), own)) {
			return false, nil
		}
	}
	return true, nil
}
