package client_test

import (
	"log/slog"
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
			listener, err := server.ListenSocket(opts.StateDir)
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
			<-served

			must(next(c))
			if !c.Offline() {
				t.Error("the client still claims a server")
			}
		})
	}
}
