package proc

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// pipeBytes is the most that a pipe holds, unless root has raised the system's limit.
const pipeBytes = 1 << 20

// capture connects cmd's output, through one pipe if both writers are the same. Call drain once cmd has ended or
// failed to start: it waits up to grace for the output of cmd's children, and after that nothing more is written.
// [exec.Cmd.WaitDelay] would drop what is still in the pipe, so that a machine that stalls would cut a result short.
func capture(cmd *exec.Cmd, stdout, stderr io.Writer, grace time.Duration) (drain func(), err error) {
	type pipe struct{ r, w *os.File }
	var pipes []pipe
	var copying sync.WaitGroup
	drain = func() {
		deadline := time.Now().Add(grace)
		for _, p := range pipes {
			_ = p.r.SetReadDeadline(deadline) // It fails if the copy is over.
			_ = p.w.Close()
		}
		copying.Wait()
	}
	connect := func(to io.Writer) (io.Writer, error) {
		if to == nil {
			return nil, nil
		}
		r, w, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		pipes = append(pipes, pipe{r, w})
		copying.Go(func() {
			defer r.Close()
			_, _ = io.Copy(to, PipeReader(r)) // It ends at the deadline, if not before.
		})
		return w, nil
	}
	cmd.Stdout, err = connect(stdout)
	if err != nil {
		return nil, err
	}
	if stderr == stdout {
		cmd.Stderr = cmd.Stdout
		return drain, nil
	}
	cmd.Stderr, err = connect(stderr)
	if err != nil {
		drain()
		return nil, err
	}
	return drain, nil
}

// PipeReader reads the end of an [os.Pipe]. Its deadline ends the waiting, but what has arrived is still read.
func PipeReader(pipe *os.File) io.Reader { return &reader{pipe: pipe} }

type reader struct {
	pipe *os.File
	// late counts the bytes read past the deadline, as a child may never stop printing.
	late int
}

func (r *reader) Read(p []byte) (int, error) {
	n, err := r.pipe.Read(p)
	if !errors.Is(err, os.ErrDeadlineExceeded) || r.late >= pipeBytes {
		return n, err
	}
	if raw, rawErr := r.pipe.SyscallConn(); rawErr == nil {
		_ = raw.Control(func(fd uintptr) { n, _ = syscall.Read(int(fd), p) }) // The pipe does not block.
	}
	if n <= 0 {
		return 0, err
	}
	r.late += n
	return n, nil
}
