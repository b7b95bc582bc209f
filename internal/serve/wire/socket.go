package wire

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"leather/store"
)

const (
	socketName = "leather.sock"
	// storeNote stands beside the socket of a server on PostgreSQL, and names its database.
	storeNote = socketName + ".store"
	// maxSocketPath is what fits in a socket's address on every system: 104 bytes on macOS and 108 on Linux, with the NUL.
	maxSocketPath = 103
)

// ListenSocket listens on the state directory's socket, which only this user
// can reach. It replaces one that a dead server left. Closing removes it.
func ListenSocket(at store.Location) (net.Listener, error) {
	stateDir := at.Dir
	path := filepath.Join(stateDir, socketName)
	if conn, err := DialSocket(context.Background(), store.Location{Dir: stateDir}); err == nil {
		return nil, errors.Join(fmt.Errorf("another server listens on %s", path), conn.Close())
	}
	note := filepath.Join(stateDir, storeNote)
	for _, stale := range []string{path, note} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if at.Shared() {
		if err := os.WriteFile(note, []byte(at.Identity()), 0o600); err != nil {
			return nil, err
		}
	}
	l, err := atSocket(stateDir, func(address string) (*net.UnixListener, error) {
		return net.ListenUnix("unix", &net.UnixAddr{Net: "unix", Name: address})
	})
	if err != nil {
		return nil, fmt.Errorf("listen on %s: %w", path, err)
	}
	l.SetUnlinkOnClose(false)
	listener := &socket{l, path}
	if err := os.Chmod(path, 0o600); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}

type socket struct {
	net.Listener
	path string
}

func (s *socket) Close() error {
	if err := s.Listener.Close(); err != nil {
		return err // after an earlier Close, the path may be the next server's
	}
	return os.Remove(s.path)
}

// SocketStore returns the [store.Location.Identity] of the last server in a state directory.
func SocketStore(stateDir string) string {
	note, _ := os.ReadFile(filepath.Join(stateDir, storeNote)) // there is none for SQLite
	return string(note)
}

// DialSocket connects to the server of a state directory. If at names a database, the server must have that one.
func DialSocket(ctx context.Context, at store.Location) (net.Conn, error) {
	stateDir := at.Dir
	if at.Shared() && SocketStore(stateDir) != at.Identity() {
		return nil, fmt.Errorf("no server in %s has the store in %s", stateDir, at)
	}
	if _, err := os.Stat(filepath.Join(stateDir, socketName)); err != nil {
		return nil, err
	}
	return atSocket(stateDir, func(address string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", address)
	})
}

// atSocket calls use with an address of the socket that is short enough. For a
// deep directory, that leads through a link which lasts only for the call.
func atSocket[T any](stateDir string, use func(address string) (T, error)) (none T, err error) {
	stateDir, err = filepath.Abs(stateDir)
	if err != nil {
		return none, err
	}
	if path := filepath.Join(stateDir, socketName); len(path) <= maxSocketPath {
		return use(path)
	}
	dir, err := os.MkdirTemp("/tmp", "leather") // TMPDIR can be deep too
	if err != nil {
		return none, err
	}
	defer os.RemoveAll(dir)
	link := filepath.Join(dir, "state")
	if err := os.Symlink(stateDir, link); err != nil {
		return none, err
	}
	return use(filepath.Join(link, socketName))
}

// ServedElsewhere names the PostgreSQL database of the state directory's running server, if it has one.
func ServedElsewhere(ctx context.Context, stateDir string) string {
	conn, err := DialSocket(ctx, store.Location{Dir: stateDir})
	if err != nil {
		return ""
	}
	defer conn.Close()
	return SocketStore(stateDir)
}
