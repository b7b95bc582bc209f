package controllers

import (
	"encoding/json"
	"slices"

	"leather/api"
	"leather/internal/work/cluster"
	"leather/store"
)

// inventory is what a node tells the others that it has.
type inventory struct {
	// Owners holds the owners that it serves, whose transient resources may run.
	Owners map[string]bool `json:"names,omitempty"`
	// SourceDirs has the directory of each Source, by reference, that is on the node.
	SourceDirs map[string]string `json:"holds,omitempty"`
	// Settings are the resources that its settings declare.
	Settings []api.Ref `json:"settings,omitempty"`
}

// nodeReport is what a node publishes.
type nodeReport struct {
	inventory
	// Statuses is from [packStatuses]. It is empty while the node starts or stops.
	Statuses []byte `json:"statuses,omitempty"`
	Stopping bool   `json:"stopping,omitempty"`
}

// peer is a live node, with what it has published.
type peer struct {
	name   string
	leader bool
	report nodeReport
}

// peerList lists the live nodes, oldest first. This node is among them.
type peerList struct {
	self string
	all  []peer
}

func readPeers(r store.Reader, self *cluster.Node) (peerList, error) {
	peers := peerList{self: self.Name()}
	live, err := self.Live(r)
	if err != nil {
		return peers, err
	}
	slices.SortStableFunc(live, func(a, b *store.Node) int { return a.Started.Compare(b.Started) })
	for _, n := range live {
		p := peer{name: n.Name, leader: n.Leader}
		_ = json.Unmarshal(n.Report, &p.report) // a node that has published nothing has an empty report
		peers.all = append(peers.all, p)
	}
	return peers, nil
}

// anyOther reports whether the report of another node than this one matches.
func (l peerList) anyOther(match func(nodeReport) bool) bool {
	return slices.ContainsFunc(l.all, func(p peer) bool { return p.name != l.self && match(p.report) })
}

// firstOlder returns the oldest node that is older than this one and whose report matches, or "".
func (l peerList) firstOlder(match func(nodeReport) bool) string {
	for _, p := range l.all {
		if p.name == l.self {
			break
		}
		if match(p.report) {
			return p.name
		}
	}
	return ""
}

func (l peerList) servedElsewhere(owner string) bool {
	return l.anyOther(func(r nodeReport) bool { return r.Owners[owner] })
}

// syncedBy returns the node that syncs a directory Source in place of this one, or "".
func (l peerList) syncedBy(source api.Ref) string {
	return l.firstOlder(func(r nodeReport) bool { return r.SourceDirs[source.String()] != "" })
}

// isPremature reports whether a status says that no node has a directory, although one that is yet to report does, or may.
func (l peerList) isPremature(obj api.Object) bool {
	switch obj.CommonStatus().Condition(api.Ready).Reason {
	case api.ReasonSourceInactive:
		return slices.ContainsFunc(l.all, func(p peer) bool { return p.report.Owners[obj.Head().Origin.Owner] })
	case reasonPathNotFound:
		return slices.ContainsFunc(l.all, func(p peer) bool { return p.report.Statuses == nil && !p.report.Stopping })
	}
	return false
}
