//go:build peers

package pgtest

import (
	"net"
	"net/url"
	"path/filepath"
	"sync"
	"testing"
)

// Link is a network between a client and a database. When it fails, it says nothing to either.
type Link struct {
	// URL leads to the database through the link.
	URL string

	mu      sync.Mutex
	changed sync.Cond
	cut     bool
	closed  bool
	// conns holds both ends of each connection. Those before the index forgotten pass no traffic.
	conns     []net.Conn
	forgotten int
}

// NewLink returns a link to the database at one of this package's URLs, which lasts as long as the test.
func NewLink(t testing.TB, database string) *Link {
	t.Helper()
	u, err := url.Parse(database)
	must(t, err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	socket := filepath.Join(u.Query().Get("host"), ".s.PGSQL."+u.Query().Get("port"))
	u.Host, u.RawQuery = listener.Addr().String(), "sslmode=disable"
	l := &Link{URL: u.String()}
	l.changed.L = &l.mu
	var accepting, forwarding sync.WaitGroup
	accepting.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			l.connect(client, socket, &forwarding)
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		accepting.Wait()
		l.set(func() { l.closed = true })
		for _, conn := range l.conns {
			_ = conn.Close()
		}
		forwarding.Wait()
	})
	return l
}

// Cut holds back all traffic, of new connections too, until [Link.Mend].
func (l *Link) Cut() { l.set(func() { l.cut = true }) }

// Mend delivers what was held back, and what follows.
func (l *Link) Mend() { l.set(func() { l.cut = false }) }

// Forget silences the open connections for good, as a firewall does that restarts. New ones work.
func (l *Link) Forget() { l.set(func() { l.forgotten = len(l.conns) }) }

func (l *Link) set(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.changed.Broadcast()
}

func (l *Link) connect(client net.Conn, socket string, forwarding *sync.WaitGroup) {
	server, err := net.Dial("unix", socket)
	if err != nil {
		_ = client.Close()
		return
	}
	l.set(func() {
		index := len(l.conns)
		l.conns = append(l.conns, client, server)
		forwarding.Go(func() { l.forward(index, client, server) })
		forwarding.Go(func() { l.forward(index, server, client) })
	})
}

func (l *Link) forward(index int, from, to net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		l.mu.Lock()
		for !l.closed && (l.cut || index < l.forgotten) {
			l.changed.Wait()
		}
		l.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
