package expr

import (
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
)

// cellMark holds the place of a value while the template's own commas and quotes are read.
const cellMark = "\x00"

// CSV fills in a template that spells out rows. A value stays within its cell, and no spreadsheet takes it for a formula.
func (f Filler) CSV(text string) (string, error) {
	parts, err := f.Parts(text)
	if err != nil {
		return "", err
	}
	var values []string
	outline := Join(parts, func(value string) string {
		values = append(values, value)
		return cellMark
	})
	if strings.Count(outline, cellMark) != len(values) {
		return "", fmt.Errorf("the template holds the character %q", cellMark)
	}
	reader := csv.NewReader(strings.NewReader(outline))
	reader.Comma = separator(outline)
	reader.FieldsPerRecord, reader.LazyQuotes, reader.TrimLeadingSpace = -1, true, reader.Comma != '\t'
	rows, err := reader.ReadAll()
	if err != nil {
		return "", fmt.Errorf("the template is no CSV: %w", err)
	}
	for _, row := range rows {
		for i, cell := range row {
			row[i], values = fillCell(cell, values)
		}
	}
	var b strings.Builder
	writer := csv.NewWriter(&b)
	writer.Comma = reader.Comma
	err = writer.WriteAll(rows)
	return b.String(), err
}

// separator returns the first comma, semicolon or tab that the template's author has written.
func separator(outline string) rune {
	if i := strings.IndexAny(outline, ",;\t"); i >= 0 {
		return rune(outline[i])
	}
	return ','
}

// fillCell takes the cell's values from the front of values, and returns the rest.
func fillCell(cell string, values []string) (filled string, rest []string) {
	pieces := strings.Split(cell, cellMark)
	filled = pieces[0]
	for i, piece := range pieces[1:] {
		filled += values[i] + piece
	}
	if len(pieces) > 1 && pieces[0] == "" && isFormula(filled) {
		filled = "'" + filled
	}
	return filled, values[len(pieces)-1:]
}

func isFormula(cell string) bool {
	_, err := strconv.ParseFloat(cell, 64)
	start := strings.TrimLeft(cell, " \t\r\n")
	return err != nil && start != "" && strings.ContainsRune("=+-@", rune(start[0]))
}
