package proc_test

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"leather/internal/base/proc"
)

func run(t *testing.T, script string, stdout, stderr io.Writer, grace time.Duration) {
	t.Helper()
	cmd := shell(script)
	cmd.Stdout, cmd.Stderr, cmd.OutputGrace = stdout, stderr, grace
	cmd.Isolation, cmd.KillBackground = proc.OwnGroup, true
	if err := proc.Run(t.Context(), cmd); err != nil {
		t.Fatal(err)
	}
}

func TestAChildThatKeepsThePipeOpenCostsNoOutput(t *testing.T) {
	for range 20 {
		var stdout, stderr strings.Builder
		run(t, `sleep 600 & head -c 200000 /dev/zero; echo last >&2`, &stdout, &stderr, 0)
		if stdout.Len() != 200000 || stderr.String() != "last\n" {
			t.Fatalf("%d bytes of stdout, and stderr %q", stdout.Len(), stderr.String())
		}
	}
}

func TestOneWriterGetsBothInOrderAndAChildsWithinTheGrace(t *testing.T) {
	var both strings.Builder
	run(t, `echo 1; echo 2 >&2; echo 3; (while kill -0 $$ 2>/dev/null; do :; done; echo 4) &`, &both, &both, time.Hour)
	if both.String() != "1\n2\n3\n4\n" {
		t.Errorf("got %q", both.String())
	}
}

func lapsedPipe(t *testing.T) (io.Reader, *os.File) {
	t.Helper()
	r, w, err := os.Pipe()
	if err == nil {
		err = r.SetReadDeadline(time.Unix(1, 0))
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	return proc.PipeReader(r), w
}

func TestWhatHasArrivedIsReadPastTheDeadline(t *testing.T) {
	r, w := lapsedPipe(t)
	if _, err := w.WriteString("last words"); err != nil {
		t.Fatal(err)
	}
	if got, err := io.ReadAll(r); string(got) != "last words" || !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestAWriterThatNeverStopsIsLeft(t *testing.T) {
	r, w := lapsedPipe(t)
	chunk := make([]byte, 512)
	for total := 0; total <= 1<<20; total += len(chunk) {
		if _, err := w.Write(chunk); err != nil {
			t.Fatal(err)
		}
		if _, err := r.Read(chunk); (err != nil) != (total == 1<<20) {
			t.Fatalf("after %d bytes: %v", total, err)
		}
	}
}
