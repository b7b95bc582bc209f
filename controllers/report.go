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

// statusWait bounds the wait for the leader, who may be dead, to store what this node has found.
const statusWait = time.Second

// reportedStatus is what one node makes of a resource.
type reportedStatus struct {
	// Version is the [specVersion] that it describes.
	Version string `json:"of"`
	Status  string `json:"status"`
}

// specVersion changes with whatever in a resource calls for a new status.
func specVersion(obj api.Object) string {
	h := obj.Head()
	return fmt.Sprintln(h.UID, h.Generation, h.Suspended, h.Triggers, h.Origin.SyncError)
}

// packStatuses compresses, as every renewal of a lease reads every report.
func packStatuses(statuses map[string]reportedStatus) []byte {
	var packed bytes.Buffer
	// None of this fails: the level is valid, strings always encode, and a buffer takes anything.
	w, _ := gzip.NewWriterLevel(&packed, gzip.BestSpeed)
	_ = json.NewEncoder(w).Encode(statuses)
	_ = w.Close()
	return packed.Bytes()
}

// unpackStatuses returns nil for a node that reports none.
func unpackStatuses(packed []byte) (statuses map[string]reportedStatus) {
	r, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil {
		return nil
	}
	if err := json.NewDecoder(r).Decode(&statuses); err != nil {
		return nil
	}
	return statuses
}

func encodeStatus(obj api.Object) string {
	data, _ := json.Marshal(obj.StatusValue()) // a status always encodes
	return string(data)
}

// publishStatus puts the outcome of a pass in this node's report. obj is nil for a resource that is gone.
func (m *membership) publishStatus(ref api.Ref, obj api.Object) {
	if obj == nil {
		m.forget(ref)
		return
	}
	obj = obj.Copy()
	api.ClearCounters(obj) // they are read from the store when they are shown
	status := reportedStatus{Version: specVersion(obj), Status: encodeStatus(obj)}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.statuses[ref.String()] == status {
		return
	}
	m.statuses[ref.String()] = status
	m.packed = nil
	signal(m.wake)
}

func (m *membership) forget(ref api.Ref) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.statuses, ref.String())
	delete(m.own.SourceDirs, ref.String())
	m.packed = nil
	signal(m.wake)
}

// awaitStatuses returns once the stored statuses include this node's, or the leader has had time to see to that.
// The caller has let the loop settle.
func (m *membership) awaitStatuses(ctx context.Context) error {
	if !m.node.Shared() {
		return nil
	}
	m.mu.Lock()
	m.reconciled = true
	m.mu.Unlock()
	if err := m.sync(ctx); err != nil {
		return err
	}
	deadline := time.Now().Add(statusWait)
	for {
		stored, err := m.statusesAreStored(ctx)
		if stored || err != nil || time.Now().After(deadline) {
			return err
		}
		time.Sleep(syncPause / 2)
	}
}

func (m *membership) statusesAreStored(ctx context.Context) (bool, error) {
	m.syncing.Lock()
	defer m.syncing.Unlock()
	if err := m.aggregator.readResources(ctx); err != nil {
		return false, err
	}
	for ref, stored := range m.aggregator.stored {
		own := m.loop.Catalog().Get(ref)
		if own == nil || own.CommonStatus().Condition(api.Ready) == nil {
			continue
		}
		status := stored.CommonStatus()
		if status.ObservedGeneration < stored.Head().Generation {
			return false, nil
		}
		if !slices.Contains(status.Nodes, m.rules.nodeStatus(m.node.Name(), own)) {
			return false, nil
		}
	}
	return true, nil
}
