// Package pdftest writes PDFs of any length, for tests and benchmarks.
package pdftest

import (
	"fmt"
	"strings"
)

// Text returns a PDF whose pages each have so many lines, which begin with "Page P, line L".
func Text(pages, lines int) []byte {
	objects := []string{"<< /Type /Catalog /Pages 2 0 R >>", "", "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>"}
	var kids strings.Builder
	for page := range pages {
		content := "BT /F 9 Tf 12 TL 40 800 Td"
		for line := range lines {
			content += fmt.Sprintf(" (Page %d, line %d: the hides are soaked, limed, tanned and dried before they are cut.) '",
				page+1, line+1)
		}
		objects = append(objects, Stream("", content+" ET"))
		objects = append(objects, fmt.Sprintf("<< /Type /Page /Parent 2 0 R /MediaBox [0 0 595 842] /Contents %d 0 R "+
			"/Resources << /Font << /F 3 0 R >> >> >>", len(objects)))
		fmt.Fprintf(&kids, "%d 0 R ", len(objects))
	}
	objects[1] = fmt.Sprintf("<< /Type /Pages /Count %d /Kids [%s] >>", pages, &kids)
	return Of(objects...)
}

// Stream returns a stream object, with further entries in its dictionary.
func Stream(entries, content string) string {
	return fmt.Sprintf("<< /Length %d %s >>\nstream\n%s\nendstream", len(content), entries, content)
}

// Of returns a PDF of objects, which are numbered from 1. The first is its catalog.
func Of(objects ...string) []byte {
	file := []byte("%PDF-1.4\n")
	table := fmt.Appendf(nil, "xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		table = fmt.Appendf(table, "%010d 00000 n \n", len(file))
		file = fmt.Appendf(file, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(file, "%strailer\n<< /Size %d /Root 1 0 R >>\nstartxref\n%d\n%%%%EOF\n", table, len(objects)+1, len(file))
}
