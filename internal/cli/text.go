package cli

import (
	"io"
	"slices"
	"strings"

	"leather/internal/cli/console"
)

var (
	plain   = console.Plain
	oneLine = console.OneLine
)

// plainWriter applies plain to each write, which must hold whole characters.
type plainWriter struct{ w io.Writer }

func (p plainWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(p.w, plain(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

func indent(text, prefix string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(text, "\n"), "\n", "\n"+prefix)
}

// table aligns rows. It keeps its widths from one flush to the next, for a watch.
type table struct {
	rows   [][]string
	widths []int
	header []string
	// headed is the layout of the header that was last printed.
	headed []int
}

func newTable(header ...string) *table {
	t := new(table)
	t.add(header...)
	return t
}

// add appends a row. An empty cell shows as a dash unless it is the last, so that scripts can count fields.
func (t *table) add(row ...string) {
	shown := make([]string, len(row))
	for i, cell := range row {
		if shown[i] = oneLine(cell); cell == "" && i < len(row)-1 {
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
func (t *table) String() string {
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

// rehead repeats the first row if a column has moved since the last call. Call it before each flush.
func (t *table) rehead() {
	layout := t.widths[:len(t.widths)-1]
	if t.header == nil {
		t.header = t.rows[0]
	} else if !slices.Equal(layout, t.headed) {
		t.rows = slices.Insert(t.rows, 0, t.header)
	}
	t.headed = slices.Clone(layout)
}

func (t *table) flush(w io.Writer) error {
	_, err := io.WriteString(w, t.String())
	t.rows = nil
	return err
}
