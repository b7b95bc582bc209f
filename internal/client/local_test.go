package client_test

import (
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"leather/api"
	"leather/internal/client"
	"leather/internal/secret"
	"leather/internal/server"
	"leather/store"
)

func TestACommandOutlivesItsServer(t *testing.T) {
	queue := []byte(`{"apiVersion":"leather/v1","kind":"Queue","metadata":{"name":"q"},"spec":{}}`)
	for name, next := range map[string]func(*client.Client) error{
		"a read": func(c *client.Client) error { _, err := c.Resources(t.Context()); return err },
		"a write": func(c *client.Client) error {
			declared := server.Declared{Owner: api.OwnerStdin}
			declared.Objects = append(declared.Objects, queue)
			_, err := c.Apply(t.Context(), server.Apply{Sources: []server.Declared{declared}})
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
			opts := client.Options{StateDir: t.TempDir(), Secrets: new(secret.Resolver)}
			st, err := store.Open(t.Context(), opts.StateDir)
			must(err)
			defer st.Close()
			listener, err := server.ListenSocket(store.Location{Dir: opts.StateDir})
			must(err)
			c, err := client.Local(t.Context(), opts)
			must(err)
			defer c.Close()
			srv := server.NewHTTP(server.New(server.Options{Store: st, Secrets: opts.Secrets}), slog.New(slog.DiscardHandler))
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

func TestAWriteIsRepeatedOnlyIfTheServerNeverTookIt(t *testing.T) {
	for name, taken := range map[string]bool{"dropped unread": false, "dropped once read": true} {
		t.Run(name, func(t *testing.T) {
			opts := client.Options{StateDir: t.TempDir(), Secrets: new(secret.Resolver), Create: true}
			listener, err := server.ListenSocket(store.Location{Dir: opts.StateDir})
			if err != nil {
				t.Fatal(err)
			}
			dying := httptest.Server{Listener: listener, Config: server.NewHTTP(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
			if _, err := c.Apply(t.Context(), server.Apply{}); (err != nil) != taken || c.Offline() == taken {
				t.Errorf("error = %v, offline = %t", err, c.Offline())
			}
		})
	}
}
