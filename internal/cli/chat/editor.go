package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/chzyer/readline"
	"golang.org/x/term"

	"leather/internal/base/fsx"
)

const (
	prompt       = "> "
	historyFile  = "history"
	historyLines = 500
)

// Editor is an [Input] at a terminal. Close it.
type Editor struct {
	line   *readline.Instance
	keys   *keys
	cursor *cursor
	screen io.Writer
	view   *View
	// history is the file of earlier lines, or empty.
	history string
	names   func() []string
}

// NewEditor reads keys from stdin and draws on screen. It keeps its history in dir, unless that is empty.
func NewEditor(stdin, screen *os.File, dir string, view *View) (e *Editor, err error) {
	e = &Editor{keys: newKeys(stdin), screen: screen, view: view}
	e.cursor = &cursor{screen: screen, width: func() int {
		columns, _, _ := term.GetSize(int(screen.Fd()))
		return cmp.Or(max(columns, 0), 80)
	}}
	erase := new(eraser)
	e.line, err = readline.NewEx(&readline.Config{
		Stdin: e.keys, Stdout: e.cursor, Stderr: screen, EOFPrompt: "\n", AutoComplete: e,
		FuncFilterInputRune: erase.filter, Listener: erase, Painter: e.cursor, FuncGetWidth: e.cursor.width,
		// The library's own file would be readable by all, and hold secrets.
		DisableAutoSaveHistory: true, HistoryLimit: historyLines, HistorySearchFold: true, ForceUseInteractive: true,
	})
	if err != nil {
		return nil, err
	}
	if dir != "" {
		e.history = filepath.Join(dir, historyFile)
	}
	for _, line := range e.earlier() {
		_ = e.line.SaveHistory(line) // only a file could fail
	}
	return e, nil
}

// Line implements [Input]. Ctrl-C clears a typed line, and leaves on an empty one.
func (e *Editor) Line(ctx context.Context, names func() []string) (string, error) {
	e.names = names
	typed, err := e.read(ctx, prompt)
	switch {
	case errors.Is(err, readline.ErrInterrupt) && typed == "":
		return "", io.EOF
	case errors.Is(err, readline.ErrInterrupt):
		return "", nil
	case err != nil:
		return "", err
	}
	line := e.keys.expand(typed)
	if len(line) > maxLineBytes {
		return "", errLongLine
	}
	if strings.TrimSpace(line) != "" {
		_ = e.line.SaveHistory(typed)
		if line == typed { // what a paste stands for is gone at the next launch
			e.remember(line)
		}
	}
	return line, nil
}

// Answer implements [Input].
func (e *Editor) Answer(ctx context.Context, prompt string) (string, error) {
	e.names = func() []string { return nil }
	return e.read(ctx, prompt)
}

func (e *Editor) read(ctx context.Context, prompt string) (string, error) {
	fmt.Fprint(e.screen, markPastes)
	defer fmt.Fprint(e.screen, unmarkPastes)
	e.keys.ctx.Store(&ctx)
	e.cursor.indent = len(prompt)
	e.line.SetPrompt(prompt)
	line, err := e.line.Readline()
	return line, cmp.Or(ctx.Err(), err)
}

// Do implements [readline.AutoCompleter] for commands and skills.
func (e *Editor) Do(line []rune, pos int) (rests [][]rune, typed int) {
	start := string(line[:pos])
	if !strings.HasPrefix(start, "/") {
		return nil, 0
	}
	for _, name := range e.names() {
		if rest, ok := strings.CutPrefix(name, start); ok {
			rests = append(rests, []rune(rest+" "))
		}
	}
	return rests, pos
}

func (e *Editor) earlier() []string {
	data, _ := os.ReadFile(e.history) // there is none at first
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

// remember reads the file again, as another chat may have added to it.
func (e *Editor) remember(line string) {
	if e.history == "" {
		return
	}
	lines := slices.Compact(append(e.earlier(), line))
	text := strings.Join(lines[max(0, len(lines)-historyLines):], "\n") + "\n"
	if err := fsx.ReplaceFile(e.history, []byte(e.view.secrets.Scrub(text))); err != nil {
		e.view.Warn("the history is not saved: " + err.Error())
		e.history = ""
	}
}

// Close leaves the terminal as it was.
func (e *Editor) Close() error { return e.line.Close() }
