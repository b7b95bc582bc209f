package mcp

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"leather/internal/base/proc"
	"leather/internal/base/textx"
)

const (
	// How long a process gets to leave after the end of its stdin, and again after TERM.
	exitGrace = time.Second
	// How long the pipes of a dead process are waited on, if one that left its group holds them open.
	pipeGrace = 500 * time.Millisecond

	stderrLines     = 10
	stderrLineBytes = 500
)

// child is a server process. It is its own transport; see stdio.go.
type child struct {
	group         *proc.Group
	stdin, stdout *os.File
	replies       *bufio.Reader
	writing       chan struct{} // held while a message is being written
	written       int64         // bytes put into stdin; guarded by writing
	grace         time.Duration // how long its pipes are waited on once it is dead

	exited   chan struct{} // closed once the group is gone and stderr is read
	exitErr  error
	lastLine string
	consumed int64 // bytes of stdin that it read
}

func startChild(config Config, stderr *tail) (*child, error) {
	path, args, err := serverCommand(config)
	if err != nil {
		return nil, err
	}
	if _, err := os.Stat(cmp.Or(config.Dir, ".")); err != nil {
		return nil, fmt.Errorf("working directory: %w", err)
	}
	cmd := proc.Command{Path: path, Args: args, Dir: config.Dir, Env: append([]string{}, config.Env...)}

	// These pipes stay open after the process ends, so that its last output can still be read.
	inR, inW, err0 := os.Pipe()
	outR, outW, err1 := os.Pipe()
	errR, errW, err2 := os.Pipe()
	defer closeAll(outW, errW)
	c := &child{
		stdin: inW, stdout: outR, replies: bufio.NewReaderSize(proc.PipeReader(outR), 64<<10),
		writing: make(chan struct{}, 1), exited: make(chan struct{}), grace: pipeGrace + config.exitSlack,
	}
	err = errors.Join(err0, err1, err2)
	if err == nil {
		c.group, err = proc.StartGroup(cmd, inR, outW, errW)
	}
	if err != nil {
		closeAll(inR, inW, outR, errR)
		return nil, err
	}
	go c.supervise(inR, errR, func(line string) { c.lastLine = stderr.add(config.scrub(line)) })
	return c, nil
}

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// supervise drains stderr, and cleans up after the process. input is the
// process's end of stdin, kept to learn what it left unread.
func (c *child) supervise(input, stderr *os.File, keep func(line string)) {
	defer close(c.exited)
	defer closeAll(input, stderr)
	var draining sync.WaitGroup
	draining.Go(func() {
		for r := bufio.NewReader(proc.PipeReader(stderr)); ; {
			line, _, err := readLine(r, 16<<10)
			if text := strings.TrimSpace(string(line)); text != "" {
				keep(text)
			}
			if err != nil {
				return
			}
		}
	})
	c.exitErr = c.group.Wait()
	if c.exitErr == nil {
		c.exitErr = errors.New("exit status 0")
	}
	deadline := time.Now().Add(c.grace)
	_ = stderr.SetReadDeadline(deadline)
	_ = c.stdout.SetReadDeadline(deadline)
	draining.Wait()

	closeAll(c.stdin)
	c.writing <- struct{}{}
	unread, _ := io.Copy(io.Discard, input) // On an error more counts as read, which is the safe side.
	c.consumed = c.written - unread
	<-c.writing
}

// diedBefore reports whether the process ended without reading stdin up to offset.
func (c *child) diedBefore(offset int64) bool {
	select {
	case <-c.exited:
		return c.consumed < offset
	default:
		return false
	}
}

func (c *child) pid() int { return c.group.PID() }

func (c *child) exitsWithin(d time.Duration) bool {
	select {
	case <-c.exited:
		return true
	case <-time.After(d):
		return false
	}
}

// exitReason says how the process ended, or is nil if it lives.
func (c *child) exitReason() error {
	switch {
	case !c.exitsWithin(c.grace + 100*time.Millisecond):
		return nil
	case c.lastLine == "":
		return c.exitErr
	}
	return fmt.Errorf("%w: %s", c.exitErr, c.lastLine)
}

// stop closes stdin, then sends TERM to the group, then KILL.
func (c *child) stop(graceful bool) {
	closeAll(c.stdin)
	if graceful {
		c.exitsWithin(exitGrace)
	}
	for _, sig := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		select {
		case <-c.exited:
		default:
			c.group.Signal(sig)
			c.exitsWithin(exitGrace)
		}
	}
	c.group.KillProgram()
	<-c.exited
	closeAll(c.stdout)
}

// tail is the last lines that a server's processes wrote to stderr.
type tail struct {
	mu   sync.Mutex
	last []string
}

// add returns the line as it is kept.
func (t *tail) add(line string) string {
	line = strings.Clone(textx.Head(line, stderrLineBytes))
	t.mu.Lock()
	defer t.mu.Unlock()
	t.last = append(t.last[max(0, len(t.last)+1-stderrLines):], line)
	return line
}

func (t *tail) lines() []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.last)
}
