package console

import (
	"slices"
	"strings"

	"leather/internal/base/markup"
)

const columnGap = "  "

// table lines the columns up, and wraps the widest. If that is not enough, it gives each cell a line.
func (m Markdown) table(table markup.Node, columns int) (lines []line) {
	header := table.Children[0].Children
	widths := make([]int, len(header))
	var rows [][]line
	style := m.style(bold)
	for _, row := range table.Children {
		cells := make([]line, len(header))
		for i, cell := range row.Children {
			cells[i] = m.inline(nil, cell.Children, style)
			widths[i] = max(widths[i], min(cells[i].cells(), columns))
		}
		rows, style = append(rows, cells), ""
	}
	fits := shrink(widths, columns-len(columnGap)*(len(widths)-1))
	if !fits && len(rows) > 1 {
		return records(rows[0], rows[1:], columns)
	}
	rule := make([]line, len(header))
	for i, width := range widths {
		rule[i] = line{{strings.Repeat("─", width), m.style(dim)}}
	}
	for _, cells := range slices.Insert(rows, 1, rule) {
		lines = append(lines, tableRow(cells, widths, header)...)
	}
	return lines
}

// shrink takes from the widest columns, and reports whether they then fit.
func shrink(widths []int, room int) bool {
	for _, width := range widths {
		room -= width
	}
	for ; room < 0; room++ {
		widest := slices.Index(widths, slices.Max(widths))
		if widths[widest] <= narrowest {
			return false
		}
		widths[widest]--
	}
	return true
}

func tableRow(cells []line, widths []int, header []markup.Node) (lines []line) {
	start := 0
	for i, cell := range cells {
		var parts []line
		for _, wrapped := range cell.wrap(widths[i]) {
			parts = append(parts, wrapped.rows(widths[i])...)
		}
		for n, part := range parts {
			if n == len(lines) {
				lines = append(lines, nil)
			}
			padding := start - lines[n].cells()
			switch header[i].Align {
			case "right":
				padding += widths[i] - part.cells()
			case "center":
				padding += (widths[i] - part.cells()) / 2
			}
			lines[n] = append(lines[n].add(strings.Repeat(" ", max(padding, 0)), ""), part...)
		}
		start += widths[i] + len(columnGap)
	}
	return lines
}

func records(header []line, rows [][]line, columns int) (lines []line) {
	for _, cells := range rows {
		lines = append(lines, nil)
		for i, cell := range cells {
			lines = append(lines, slices.Concat(header[i], line{{text: ": "}}, cell).wrap(columns)...)
		}
	}
	return lines[1:]
}
