package server

import (
	"fmt"
	"time"

	"leather/api"
	"leather/store"
)

// nodes lists the servers by name, from the one after a name.
func (l *lister) nodes(r store.Reader, after string) (nodes []*api.Node, err error) {
	list, shared := store.Reader.Nodes, l.store.Location().Shared()
	if live := l.live; !shared && live != nil && live.Nodes != nil {
		list = live.Nodes
	}
	rows, err := list(r)
	for _, row := range rows {
		n := &api.Node{Header: api.NewHeader(api.KindNode, row.Name), State: api.NodeLive,
			Leader: row.Leader, Version: row.Version, MaxRuns: row.MaxRuns, Renewed: row.Renewed}
		n.Labels = row.Labels
		n.CreationTimestamp = row.Started.UTC().Truncate(time.Second)
		// The last node to die leaves nobody to say so.
		if shared && (!row.Live() || row.Expires.Before(l.store.Now())) {
			n.State, n.Leader = api.NodeLost, false
		}
		if n.Name > after {
			nodes = append(nodes, n)
		}
	}
	return nodes, err
}

func (l *lister) oneNode(r store.Reader, name string) (*api.Node, error) {
	nodes, err := l.nodes(r, "")
	if err != nil {
		return nil, err
	}
	for _, n := range nodes {
		if n.Name == name {
			return n, nil
		}
	}
	return nil, fmt.Errorf("%s %w", api.Ref{Kind: api.KindNode, Name: name}, store.ErrNotFound)
}
