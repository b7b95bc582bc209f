package server

import (
	"fmt"
	"time"

	"leather/api"
	"leather/store"
)

// nodes lists the servers by name, from the one after a name.
func (s *Server) nodes(r store.Reader, after string) (nodes []*api.Node, err error) {
	list, shared := store.Reader.Nodes, s.opts.Store.Location().Shared()
	if live := s.opts.Live; !shared && live != nil && live.Nodes != nil {
		list = live.Nodes
	}
	rows, err := list(r)
	for _, row := range rows {
		n := &api.Node{Header: api.NewHeader(api.KindNode, row.Name), State: api.NodeLive,
			Leader: row.Leader, Version: row.Version, MaxRuns: row.MaxRuns, Renewed: row.Renewed}
		n.Labels, n.CreationTimestamp = row.Labels, row.Started.UTC().Truncate(time.Second)
		// The last node to die leaves nobody to say so.
		if shared && (!row.Live() || row.Expires.Before(s.opts.Store.Now())) {
			n.State, n.Leader = api.NodeLost, false
		}
		if n.Name > after {
			nodes = append(nodes, n)
		}
	}
	return nodes, err
}

func (s *Server) oneNode(r store.Reader, name string) (*api.Node, error) {
	nodes, err := s.nodes(r, "")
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
