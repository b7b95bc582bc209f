package main

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"leather/internal/serve/client"
	"leather/internal/serve/wire"
	"leather/store"
)

// settleTimeout is how long a server waits for its controllers before it answers a write all the same.
const settleTimeout = 2 * time.Second

// settling are the commands whose writes a server answers in that way.
var settling = []string{"apply", "delete", "suspend", "resume", "trigger", "rollout"}

func init() {
	commands["settle"] = func(ts *testscript.TestScript, _ bool, _ []string) {
		ts.Check(settle(store.Location{Dir: ts.Getenv("LEATHER_STATE_DIR"), URL: ts.Getenv("LEATHER_STORE")}))
	}
}

// settle waits until the server, if there is one, has reconciled every change so far.
// One resource's status does not say that: those that depend on it have their turn after it.
func (w *workspace) settle() {
	w.t.Helper()
	if err := settle(w.location()); err != nil {
		w.t.Fatal(err)
	}
}

// settle resumes nothing until that is answered in time, which shows that the server did not give up waiting.
func settle(at store.Location) error {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	socket := client.Socket(ctx, at)
	if socket == nil {
		return nil
	}
	defer socket.CloseIdleConnections()
	for {
		req, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://leather"+wire.Prefix+"/resume", strings.NewReader("{}"))
		if err != nil {
			return err
		}
		began := time.Now()
		resp, err := socket.RoundTrip(req)
		if err != nil {
			return fmt.Errorf("wait for the controllers: %w", err)
		}
		body, _ := io.ReadAll(resp.Body)
		_ = resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("wait for the controllers: %s: %s", resp.Status, body)
		}
		if time.Since(began) < settleTimeout {
			return nil
		}
	}
}
