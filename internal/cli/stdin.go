package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"leather/internal/base/fsx"
	"leather/internal/base/textx"
)

const (
	maxStdinMiB = 16
	// stdinPatience is how long a pipe may stay silent before it may be one that was only inherited.
	stdinPatience = 3 * time.Second
)

// readStdin returns what is piped or redirected in.
func (e *env) readStdin(ctx context.Context, f *runFlags) (string, error) {
	if file, ok := e.stdin.(*os.File); ok && !f.awaitStdin {
		if isDevice(file) {
			return "", nil
		}
		switch {
		case !silent(ctx, file):
		case isSocket(file):
			// That is no shell's pipeline. Node.js, for one, leaves a socket open for each child.
			return "", nil
		case isTerminal(e.stderr):
			e.warn("waiting for stdin")
		default:
			// In a script, it may be a slow producer or a CI job's own pipe, which never ends.
			return "", usagef("nothing came on stdin within %s; add the argument - to wait for it, or </dev/null to go without",
				stdinPatience)
		}
	}
	data, err := awaitRead(ctx, func() ([]byte, error) { return fsx.Read(textx.NewReader(e.stdin), "stdin", maxStdinMiB) })
	switch {
	case errors.Is(err, unix.EBADF): // nohup leaves a stdin that cannot be read
	case err != nil:
		return "", err
	case strings.TrimSpace(string(data)) != "":
		return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
	}
	return "", nil
}

// silent reports whether a file has neither data nor an end within stdinPatience.
func silent(ctx context.Context, file *os.File) bool {
	const stepMillis = 100
	for began := time.Now(); time.Since(began) < stdinPatience; {
		if poll(file, stepMillis) != 0 || ctx.Err() != nil {
			return false
		}
	}
	return true
}

func isSocket(file *os.File) bool {
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeSocket != 0
}

// poll waits for a file to have data or to end, and returns the events that came.
func poll(file *os.File, millis int) int16 {
	fds := []unix.PollFd{{Fd: int32(file.Fd()), Events: unix.POLLIN}}
	_, _ = unix.Poll(fds, millis) // a signal only ends the wait early
	return fds[0].Revents
}

// awaitRead waits for a read. That cannot be called off, so once ctx has ended the command must end too.
func awaitRead[T any](ctx context.Context, read func() (T, error)) (none T, err error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return none, context.Cause(ctx)
	case err := <-done:
		return value, err
	}
}
