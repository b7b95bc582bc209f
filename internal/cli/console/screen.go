package console

import (
	"cmp"
	"io"
	"os"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
)

// echoColumns is left free in a row that is drawn again, so that the echo of Ctrl-C does not wrap it.
const echoColumns = 2

// Screen is a terminal whose cursor can be moved.
type Screen struct{ fd int }

// ScreenOf returns nil if a stream is no terminal, or a dumb one.
func ScreenOf(stream io.Writer) *Screen {
	file, ok := stream.(*os.File)
	if kind := os.Getenv("TERM"); !ok || kind == "" || kind == "dumb" || !term.IsTerminal(int(file.Fd())) {
		return nil
	}
	return &Screen{fd: int(file.Fd())}
}

// Size returns the usual size for a terminal that states none.
func (s *Screen) Size() (columns, rows int) {
	columns, rows, _ = term.GetSize(s.fd)
	return cmp.Or(columns, 80), cmp.Or(rows, 24)
}

// inBackground reports whether the terminal now belongs to the shell, or to another of its jobs.
func (s *Screen) inBackground() bool {
	group, err := unix.IoctlGetInt(s.fd, unix.TIOCGPGRP)
	return err == nil && group != unix.Getpgrp()
}
