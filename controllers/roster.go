package controllers

import (
	"slices"

	"leather/api"
	"leather/store"
)

// claims are what a node tells the others that it looks after.
type claims struct {
	// Names holds the owners whose transient resources may run.
	Names map[string]bool `json:"names,omitempty"`
	// Holds has the directory of each Source, by reference, that is on the node.
	Holds map[string]string `json:"holds,omitempty"`
	// Settings are the resources that its settings declare.
	Settings []api.Ref `json:"settings,omitempty"`
}

// nodeReport is what a node publishes.
type nodeReport struct {
	claims
	// Statuses is from [packStatuses]. It is empty while the node starts or stops.
	Statuses []byte `json:"statuses,omitempty"`
	Stopping bool   `json:"stopping,omitempty"`
}

type peer struct {
	*store.Node
	nodeReport
}

// roster lists the live nodes, oldest first.
type roster struct {
	self  string
	peers []peer
}

func (r roster) others(such func(peer) bool) bool {
	return slices.ContainsFunc(r.peers, func(p peer) bool { return p.Name != r.self && such(p) })
}

func (r roster) othersName(owner string) bool {
	return r.others(func(p peer) bool { return p.Names[owner] })
}

// elder returns the oldest such node among those that are older than this one, or "".
func (r roster) elder(such func(peer) bool) string {
	for _, p := range r.peers {
		if p.Name == r.self {
			break
		} else if such(p) {
			return p.Name
		}
	}
	return ""
}

func (r roster) keeper(source api.Ref) string {
	return r.elder(func(p peer) bool { return p.Holds[source.String()] != "" })
}

// belie reports whether a status says that no node has a directory, although one that is yet to report does, or may.
func (r roster) belie(obj api.Object) bool {
	reason := obj.CommonStatus().Condition(api.Ready).Reason
	return slices.ContainsFunc(r.peers, func(p peer) bool {
		return reason == api.ReasonSourceInactive && p.Names[obj.Head().Origin.Owner] ||
			reason == reasonNotHere && p.Statuses == nil && !p.Stopping
	})
}
