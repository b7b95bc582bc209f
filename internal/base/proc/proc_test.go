package proc_test

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"leather/internal/base/proc"
)

func shell(script string) proc.Command { return proc.Command{Path: "sh", Args: []string{"-c", script}} }

// cancelOnOutput ends a context once the program has printed something.
type cancelOnOutput struct{ cancel func() }

func (c cancelOnOutput) Write(p []byte) (int, error) {
	c.cancel()
	return len(p), nil
}

func TestTheErrorSaysHowAProgramFailed(t *testing.T) {
	exit, ok := errors.AsType[*proc.ExitError](proc.Run(t.Context(), shell("exit 3")))
	if !ok || exit.State.ExitCode() != 3 {
		t.Errorf("an exit code of 3 gave %v", exit)
	}
	if err := proc.Run(t.Context(), proc.Command{Path: "no-such-program"}); !errors.Is(err, proc.ErrNotFound) {
		t.Errorf("a missing program gave %v", err)
	}
}

func TestTheEndOfTheContextStopsAProgram(t *testing.T) {
	for name, c := range map[string]struct {
		trap      string
		isolation proc.Isolation
		termGrace time.Duration
		want      string
	}{
		"attached":            {":", proc.Attached, 0, "signal: killed"},
		"in a group":          {":", proc.OwnGroup, 0, "signal: killed"},
		"with TERM first":     {":", proc.OwnSession, time.Hour, "signal: terminated"},
		"if TERM has no hold": {`trap "" TERM`, proc.OwnSession, time.Millisecond, "signal: killed"},
	} {
		t.Run(name, func(t *testing.T) {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cmd := shell(c.trap + "; echo ready; exec sleep 600")
			cmd.Stdout, cmd.Isolation, cmd.TermGrace = cancelOnOutput{cancel}, c.isolation, c.termGrace
			if err := proc.Run(ctx, cmd); err == nil || err.Error() != c.want {
				t.Errorf("ended with %v, want %s", err, c.want)
			}
		})
	}
}

func TestEachStreamGoesOnlyToItsWriter(t *testing.T) {
	var stderr strings.Builder
	cmd := shell("echo out; echo err >&2")
	cmd.Stderr = &stderr
	if err := proc.Run(t.Context(), cmd); err != nil || stderr.String() != "err\n" {
		t.Errorf("got %q, %v", stderr.String(), err)
	}
}

func TestAGroupEndsWithItsProgram(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	group, err := proc.StartGroup(shell("sleep 600 & echo started"), w, w, w)
	if err != nil {
		t.Fatal(err)
	}
	w.Close()
	if err := group.Wait(); err != nil {
		t.Fatal(err)
	}
	// The pipe ends only once the sleep has been killed.
	if printed, err := io.ReadAll(r); err != nil || string(printed) != "started\n" {
		t.Errorf("got %q, %v", printed, err)
	}
}
