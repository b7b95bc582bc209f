package store

import (
	"context"
	"encoding/json"
	"slices"
	"time"
)

// Nodes is woken when a node joins, leaves, is lost, becomes the leader or publishes a report.
const Nodes Topic = "nodes"

// Node is a server on a shared database.
type Node struct {
	Name string
	// Incarnation is new each time that it joins, and empty once it is lost.
	Incarnation string
	// Home identifies its state directory among those of all machines.
	Home    string
	Labels  map[string]string
	Version string
	// MaxRuns is 0 for no limit.
	MaxRuns int
	// Guest marks a command that works the queues for a while.
	Guest, Leader             bool
	Started, Renewed, Expires time.Time
	// Report is the JSON that it last published, or empty.
	Report json.RawMessage
}

// Live reports whether the node has not been given up for dead.
func (n *Node) Live() bool { return n.Incarnation != "" }

func (r Reader) nodes(condition string, args ...any) ([]*Node, error) {
	return list(r, func(n *Node) []any {
		return []any{&n.Name, &n.Incarnation, &n.Home, asJSON{&n.Labels}, &n.Version, &n.MaxRuns, &n.Guest, &n.Leader,
			timeColumn{&n.Started}, timeColumn{&n.Renewed}, timeColumn{&n.Expires}, (*[]byte)(&n.Report)}
	}, `SELECT name, incarnation, home, labels, version, max_runs, guest, leader, started_at, renewed_at, expires_at, report
		FROM nodes WHERE `+condition+` ORDER BY name`, args...)
}

// Nodes lists the nodes by name, with those that were lost lately. SQLite has none.
func (r Reader) Nodes() ([]*Node, error) { return r.nodes(`TRUE`) }

// Lease returns whether an incarnation leads and when its lease ends, or [ErrNotFound] if it is over.
func (r Reader) Lease(name, incarnation string) (leader bool, expires time.Time, err error) {
	err = r.scan(`SELECT leader, expires_at FROM nodes WHERE name = ? AND incarnation = ?`,
		[]any{name, incarnation}, &leader, timeColumn{&expires})
	return leader, expires, err
}

// putNode stores a node, in place of any of its name.
func (tx *txn) putNode(n *Node) error {
	if err := tx.removeNode(n.Name); err != nil {
		return err
	}
	return tx.exec(`INSERT INTO nodes VALUES (?,?,?,?,?,?,?,?,?,?,?,?)`,
		n.Name, n.Incarnation, n.Home, asJSON{n.Labels}, n.Version, n.MaxRuns, n.Guest, n.Leader,
		micros(n.Started), micros(n.Renewed), micros(n.Expires), string(n.Report))
}

// renewNode stores the times of a node's lease, and wakes nobody.
func (tx *txn) renewNode(n *Node) error {
	return tx.exec(`UPDATE nodes SET renewed_at = ?, expires_at = ? WHERE name = ?`, micros(n.Renewed), micros(n.Expires), n.Name)
}

// removeNode forgets a node.
func (tx *txn) removeNode(name string) error {
	tx.touch(Nodes)
	return tx.exec(`DELETE FROM nodes WHERE name = ?`, name)
}

// Fence is a condition on a write, such as that this node leads. It reads within the write's transaction.
type Fence func(Reader) error

type fenceKey struct{}

// Fenced returns a context in which each write first calls check, and fails with its error.
func Fenced(ctx context.Context, check Fence) context.Context {
	outer, _ := ctx.Value(fenceKey{}).([]Fence)
	return context.WithValue(ctx, fenceKey{}, append(slices.Clip(outer), check))
}

func fence(ctx context.Context, fn func(*txn) error) func(*txn) error {
	fences, _ := ctx.Value(fenceKey{}).([]Fence)
	return func(tx *txn) error {
		for _, check := range fences {
			if err := check(tx.Reader); err != nil {
				return err
			}
		}
		return fn(tx)
	}
}
