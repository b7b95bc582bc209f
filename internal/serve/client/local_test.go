package client_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/store"
)

func TestACommandOutlivesItsServer(t *testing.T) {
	queue := []byte(`{"apiVersion":"leather/v1","kind":"Queue","metadata":{"name":"q"},"spec":{}}`)
	for name, next := range map[string]func(*client.Client) error{
		"a read": func(c *client.Client) error { _, err := c.Resources(t.Context()); return err },
		"a write": func(c *client.Client) error {
			declared := wire.Declared{Owner: api.OwnerStdin}
			declared.Objects = append(declared.Objects, queue)
			_, err := c.Apply(t.Context(), wire.Apply{Sources: []wire.Declared{declared}})
			return err
		},
	} {
		t.Run(name, func(t *testing.T) {
			must := func(err error) {
				t.Helper()
				if err != nil {
					t.Fatal(err)
				}
			}
			opts := client.Options{StateDir: t.TempDir(), Handler: server.InProcess(new(secret.Resolver))}
			st, err := store.Open(t.Context(), opts.StateDir)
			must(err)
			defer st.Close()
			listener, err := wire.ListenSocket(store.Location{Dir: opts.StateDir})
			must(err)
			c, err := client.Local(t.Context(), opts)
			must(err)
			defer c.Close()
			srv := server.NewHTTP(server.New(server.Options{Store: st, Secrets: new(secret.Resolver)}), slog.New(slog.DiscardHandler))
			served := make(chan error)
			go func() { served <- srv.Serve(listener) }()
			must(next(c))
			if c.Offline() {
				t.Fatal("the client passed over a running server")
			}
			must(srv.Close())
			if err := <-served; !errors.Is(err, http.ErrServerClosed) {
				t.Fatal(err)
			}

			must(next(c))
			if !c.Offline() {
				t.Error("the client still claims a server")
			}
		})
	}
}

func TestACommandThatWaitsGivesAStartingServerTime(t *testing.T) {
	for name, c := range map[string]struct {
		// holder is the process in the lock's note, and age that of the note.
		holder            int
		age, patience     time.Duration
		timeout, looksFor time.Duration
	}{
		"a server that is starting":    {os.Getpid(), 10 * time.Second, time.Second, 0, 20 * time.Second},
		"a shorter timeout":            {os.Getpid(), 0, time.Second, 2 * time.Second, 2 * time.Second},
		"one that has gone":            {math.MaxInt32, 0, time.Second, 0, time.Second},
		"an old note with a reused id": {os.Getpid(), time.Hour, time.Second, 0, time.Second},
		"a command that does not wait": {os.Getpid(), 0, 0, 0, 0},
	} {
		dir := t.TempDir()
		synctest.Test(t, func(t *testing.T) {
			unlock, err := store.Lock(dir, "leather serve")
			if err != nil {
				t.Fatal(err)
			}
			defer unlock()
			path := filepath.Join(dir, "leather.lock")
			note, err := os.ReadFile(path)
			note = bytes.Replace(note, fmt.Append(nil, "pid ", os.Getpid()), fmt.Append(nil, "pid ", c.holder), 1)
			if err := errors.Join(err, os.WriteFile(path, note, 0o600)); err != nil {
				t.Fatal(err)
			}
			time.Sleep(c.age)
			began := time.Now()
			local, err := client.Local(t.Context(), client.Options{
				StateDir: dir, Handler: server.InProcess(nil), Patience: c.patience, Timeout: c.timeout,
			})
			if err != nil {
				t.Fatal(err)
			}
			defer local.Close()
			if took := time.Since(began); took != c.looksFor {
				t.Errorf("%s: it looked for %s, want %s", name, took, c.looksFor)
			}
		})
	}
}

func TestAWriteIsRepeatedOnlyIfTheServerNeverTookIt(t *testing.T) {
	for name, taken := range map[string]bool{"dropped unread": false, "dropped once read": true} {
		t.Run(name, func(t *testing.T) {
			opts := client.Options{StateDir: t.TempDir(), Handler: server.InProcess(new(secret.Resolver)), Create: true}
			listener, err := wire.ListenSocket(store.Location{Dir: opts.StateDir})
			if err != nil {
				t.Fatal(err)
			}
			dying := httptest.Server{Listener: listener,
				Config: server.NewHTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					if taken {
						_, _ = io.Copy(io.Discard, r.Body)
					}
					if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
						_ = conn.Close()
					}
				}), slog.New(slog.DiscardHandler))}
			dying.Start()
			defer dying.Close()
			c, err := client.Local(t.Context(), opts)
			if err != nil {
				t.Fatal(err)
			}
			defer c.Close()
			if _, err := c.Apply(t.Context(), wire.Apply{}); (err != nil) != taken || c.Offline() == taken {
				t.Errorf("error = %v, offline = %t", err, c.Offline())
			}
		})
	}
}
