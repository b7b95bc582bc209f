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

// Capture connects cmd's output, through one pipe if both writers are the same. A nil stderr is the null device.
// Call finish once cmd has ended or failed to start: it waits up to grace for a child's output, and then the writers are left alone.
// [exec.Cmd.WaitDelay] would drop what is still in the pipe, so that a machine that stalls would cut a result short.
func Capture(cmd *exec.Cmd, stdout, stderr io.Writer, grace time.Duration) (finish func(), err error) {
	var copying sync.WaitGroup
	var pipes [][2]*os.File
	finish = func() {
		deadline := time.Now().Add(grace)
		for _, pipe := range pipes {
			_, _ = pipe[0].SetReadDeadline(deadline), pipe[1].Close() // The first fails if the copy is over.
		}
		copying.Wait()
	}
	writers := []io.Writer{stdout, stderr}
	if stderr == stdout || stderr == nil {
		writers = writers[:1]
	}
	for _, to := range writers {
		r, w, err := os.Pipe()
		if err != nil {
			finish()
			return nil, err
		}
		pipes = append(pipes, [2]*os.File{r, w})
		copying.Go(func() {
			defer r.Close()
			_, _ = io.Copy(to, PipeReader(r)) // It ends at the deadline, if not before.
		})
	}
	if cmd.Stdout = pipes[0][1]; stderr != nil {
		cmd.Stderr = pipes[len(pipes)-1][1]
	}
	return finish, nil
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
