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
	"leather/internal/cli/output"
)

const (
	maxStdinMiB = 16
	// stdinTimeout is how long a pipe may stay silent before it may be one that was only inherited.
	stdinTimeout = 3 * time.Second
)

// readStdin returns what is piped or redirected in.
func readStdin(ctx context.Context, streams *output.Streams, f *runFlags) (string, error) {
	if file, ok := streams.In.(*os.File); ok && !f.awaitStdin {
		if output.IsDevice(file) {
			return "", nil
		}
		switch {
		case !silent(ctx, file):
		case isSocket(file):
			// That is no shell's pipeline. Node.js, for one, leaves a socket open for each child.
			return "", nil
		case output.IsTerminal(streams.RawErr):
			streams.Warn("waiting for stdin")
		default:
			// In a script, it may be a slow producer or a CI job's own pipe, which never ends.
			return "", usagef("nothing came on stdin within %s; add the argument - to wait for it, or </dev/null to go without",
				stdinTimeout)
		}
	}
	data, err := awaitRead(ctx, func() ([]byte, error) { return fsx.Read(textx.NewReader(streams.In), "stdin", maxStdinMiB) })
	switch {
	case errors.Is(err, unix.EBADF): // nohup leaves a stdin that cannot be read
	case err != nil:
		return "", err
	case strings.TrimSpace(string(data)) != "":
		return strings.ReplaceAll(string(data), "\r\n", "\n"), nil
	}
	return "", nil
}

// silent reports whether a file has neither data nor an end within stdinTimeout.
func silent(ctx context.Context, file *os.File) bool {
	const stepMillis = 100
	for began := time.Now(); time.Since(began) < stdinTimeout; {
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
