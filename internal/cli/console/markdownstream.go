package console

import (
	"fmt"
	"io"
	"strings"

	"leather/internal/base/markup"
)

// A block that is longer than longBlockBytes is drawn again only once it has grown by a share, which bounds the work on it.
const (
	longBlockBytes = 8 << 10
	growthShare    = 200
)

// MarkdownStream renders a text as it arrives. Blocks that have ended are printed for good. Below them is a draft of the
// last, which is drawn again as that grows. The draft is kept to the screen's height, as the cursor reaches no further.
type MarkdownStream struct {
	Out io.Writer
	// Size is [Screen.Size].
	Size  func() (columns, rows int)
	Color bool
	// Label heads the text that begins next.
	Label string

	// open is the source that is not yet printed for good. Its lines up to checked are known to begin no block.
	open    string
	checked int
	// follows says that a block has been printed, and drafted how much of open the draft shows.
	follows bool
	drafted int
	// draft is the rows on the screen. The cursor is at the end of the last.
	draft []string
}

// Add takes more of the text.
func (s *MarkdownStream) Add(text string) {
	s.open += text
	for end := s.endOfBlock(); end > 0; end = s.endOfBlock() {
		s.settle(end)
	}
	if len(s.open) < longBlockBytes || len(s.open)-s.drafted >= len(s.open)/growthShare {
		s.drawDraft()
	}
}

// End prints the rest for good. The stream can then take another text.
func (s *MarkdownStream) End() {
	if s.open != "" {
		s.settle(len(s.open))
	}
	s.follows = false
}

// Interrupt calls write, whose whole lines then stand above the draft.
func (s *MarkdownStream) Interrupt(write func()) {
	s.print(s.eraseFrom(0))
	write()
	if s.open != "" {
		s.drawDraft()
	}
}

// endOfBlock returns where a whole line, after a blank one, begins another block, or 0.
func (s *MarkdownStream) endOfBlock() int {
	for {
		next, _, whole := strings.Cut(s.open[s.checked:], "\n")
		if !whole {
			return 0
		}
		start := s.checked
		s.checked += len(next) + 1
		before := s.open[:start]
		afterBlank := strings.HasSuffix(before, "\n\n") || strings.HasSuffix(before, "\n\r\n")
		if afterBlank && countBlocks(s.open[:s.checked]) > countBlocks(before) {
			return start
		}
	}
}

func countBlocks(source string) int {
	nodes, _ := markup.Tree(source) // What is too intricate has no blocks, and is shown as it is written.
	return len(nodes)
}

func (s *MarkdownStream) lines(source string) []line {
	columns, _ := s.Size()
	m := Markdown{Columns: columns - echoColumns, Color: s.Color}
	if s.follows {
		return append([]line{nil}, m.lines(source)...)
	}
	m.Label = s.Label
	return m.lines(source)
}

// settle prints the source up to end in place of the draft.
func (s *MarkdownStream) settle(end int) {
	s.print(s.eraseFrom(0) + joinLines(s.lines(s.open[:end])))
	s.open, s.checked, s.drafted, s.follows = s.open[end:], 0, 0, true
}

func (s *MarkdownStream) drawDraft() {
	columns, height := s.Size()
	var rows []string
	for _, l := range s.lines(s.open) {
		for _, row := range l.rows(columns - echoColumns) {
			rows = append(rows, row.String())
		}
	}
	rows = rows[max(len(rows)-max(height-1, 1), 0):]
	same := 0
	for same < min(len(rows), len(s.draft))-1 && rows[same] == s.draft[same] {
		same++
	}
	s.print(s.eraseFrom(same) + strings.Join(rows[same:], "\n"))
	s.draft, s.drafted = rows, len(s.open)
}

// eraseFrom returns what takes the draft off the screen from a row on, and leaves the cursor at the start of that row.
func (s *MarkdownStream) eraseFrom(row int) string {
	up := len(s.draft) - 1 - row
	s.draft = nil
	if up < 0 {
		return ""
	}
	// Row by row, since tmux copies a screen to its history when all of it is erased at once.
	return eraseRow + strings.Repeat("\x1b[A\x1b[K", up)
}

func (s *MarkdownStream) print(text string) { fmt.Fprint(s.Out, text) }
