package chat

import (
	"fmt"
	"io"
	"strings"

	"github.com/chzyer/readline"
)

// cursorMark is a code point that is no character. A pair of them carries a move from Paint to Write.
const cursorMark = "\uFDD1"

// cursor is the screen as the library draws on it, and puts the cursor back into a line that has been drawn.
// The library does that with a backspace for each character. That falls short if they are wide, and
// on a wrapped line in tmux it goes a row too high, so that the next key erases the answer above.
type cursor struct {
	screen io.Writer
	width  func() int
	// indent is the width of the prompt.
	indent int
}

// Paint implements [readline.Painter].
func (c *cursor) Paint(line []rune, pos int) []rune {
	if pos >= len(line) {
		return line
	}
	width := c.width()
	rows := readline.SplitByLine(c.indent, width, line[:pos])
	column := readline.Runes{}.WidthAll([]rune(rows[len(rows)-1]))
	if len(rows) == 1 {
		column += c.indent
	}
	up := strings.Repeat("\x1b[A", len(readline.SplitByLine(c.indent, width, line))-len(rows))
	return []rune(fmt.Sprintf("%s%s%s\x1b[%dG%[2]s", string(line), cursorMark, up, column+1))
}

// Write puts the move of Paint in place of the library's own.
func (c *cursor) Write(p []byte) (int, error) {
	text, rest, _ := strings.Cut(string(p), cursorMark)
	move, theirs, _ := strings.Cut(rest, cursorMark)
	if strings.HasPrefix(theirs, " ") { // it makes a full row wrap
		text += " "
	}
	_, err := io.WriteString(c.screen, text+move)
	return len(p), err
}
