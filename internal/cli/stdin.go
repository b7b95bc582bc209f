package cli

import (
	"context"
	"errors"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"leather/internal/agent/document"
	"leather/internal/base/fsx"
	"leather/internal/cli/output"
	"leather/internal/work"
)

const (
	maxStdinMiB = 16
	// stdinTimeout is how long a pipe may stay silent before it may be one that was only inherited.
	stdinTimeout = 3 * time.Second
)

// addStdin makes what is piped or redirected in an input of a run.
func addStdin(ctx context.Context, streams *output.Streams, f *runFlags, once *work.Once) error {
	content, err := readStdin(ctx, streams, f)
	if err != nil {
		return err
	}
	file := document.File{Content: content}
	d, err := document.Convert(ctx, file)
	switch {
	case err != nil:
		return err
	case !document.IsPlainText(file):
		once.Documents = append(once.Documents, d)
	case strings.TrimSpace(d.Text) != "":
		streams.Warn(d.Warnings...)
		once.Stdin = strings.ReplaceAll(d.Text, "\r\n", "\n")
	}
	return nil
}

func readStdin(ctx context.Context, streams *output.Streams, f *runFlags) ([]byte, error) {
	if file, ok := streams.In.(*os.File); ok && !f.awaitStdin {
		if output.IsDevice(file) {
			return nil, nil
		}
		switch {
		case !silent(ctx, file):
		case isSocket(file):
			// That is no shell's pipeline. Node.js, for one, leaves a socket open for each child.
			return nil, nil
		case output.IsTerminal(streams.RawErr):
			streams.Warn("waiting for stdin")
		default:
			// In a script, it may be a slow producer or a CI job's own pipe, which never ends.
			return nil, usagef("nothing came on stdin within %s; add the argument - to wait for it, or </dev/null to go without",
				stdinTimeout)
		}
	}
	data, err := awaitRead(ctx, func() ([]byte, error) { return fsx.Read(streams.In, "stdin", maxStdinMiB) })
	if errors.Is(err, unix.EBADF) { // nohup leaves a stdin that cannot be read
		return nil, nil
	}
	return data, err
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
