package output

import (
	"io"
	"slices"
	"strings"

	"leather/internal/cli/console"
)

// Table aligns rows. It keeps its widths from one flush to the next, for a watch.
type Table struct {
	rows   [][]string
	widths []int
	header []string
	// headerWidths is the layout of the header that was last printed.
	headerWidths []int
}

// NewTable returns a table with its first row.
func NewTable(header ...string) *Table {
	t := new(Table)
	t.Add(header...)
	return t
}

// Add appends a row. An empty cell shows as a dash unless it is the last, so that scripts can count fields.
func (t *Table) Add(row ...string) {
	shown := make([]string, len(row))
	for i, cell := range row {
		shown[i] = console.OneLine(cell)
		if cell == "" && i < len(row)-1 {
			shown[i] = "-"
		}
		if i == len(t.widths) {
			t.widths = append(t.widths, 0)
		}
		t.widths[i] = max(t.widths[i], console.Cells(shown[i]))
	}
	t.rows = append(t.rows, shown)
}

// String returns the rows that have not been flushed.
func (t *Table) String() string {
	const gap = 3
	var b strings.Builder
	for _, row := range t.rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell)
			if i < len(row)-1 {
				line.WriteString(strings.Repeat(" ", t.widths[i]-console.Cells(cell)+gap))
			}
		}
		b.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	return b.String()
}

// RepeatHeader repeats the first row if a column has moved since the last call. Call it before each flush.
func (t *Table) RepeatHeader() {
	layout := t.widths[:len(t.widths)-1]
	if t.header == nil {
		t.header = t.rows[0]
	} else if !slices.Equal(layout, t.headerWidths) {
		t.rows = slices.Insert(t.rows, 0, t.header)
	}
	t.headerWidths = slices.Clone(layout)
}

// Flush writes the rows that have not been written yet.
func (t *Table) Flush(w io.Writer) error {
	_, err := io.WriteString(w, t.String())
	t.rows = nil
	return err
}
