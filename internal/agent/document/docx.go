package document

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"path"
	"strconv"
	"strings"
)

// docxParts match the files of a DOCX that hold text, in the order in which they are read.
var docxParts = []string{"word/header*.xml", "word/document*.xml", "word/footnotes.xml", "word/endnotes.xml", "word/footer*.xml"}

// readDOCX adds the paragraphs and tables of a Word document, as they read with all changes accepted.
func (r *reader) readDOCX(f File) error {
	archive, err := zip.NewReader(bytes.NewReader(f.Content), int64(len(f.Content)))
	if err != nil {
		return f.errorf(Damaged, "is a DOCX that is damaged or cut short: %v", err)
	}
	parts := textParts(archive)
	if len(parts) == 0 {
		return f.errorf(Damaged, "is a ZIP archive that holds no Word document")
	}
	// The archive refuses to unpack more than it declares.
	var unpacked uint64
	for _, part := range parts {
		unpacked += min(part.UncompressedSize64, maxUnpackedBytes+1)
	}
	if unpacked > maxUnpackedBytes {
		return f.errorf(TooLarge, "unpacks to more than the limit of %d MiB", maxUnpackedBytes>>20)
	}
	var w wordText
	for _, part := range parts {
		if err := w.readPart(part); err != nil {
			return f.errorf(Damaged, "is a DOCX whose %s is damaged: %v", part.Name, err)
		}
	}
	if w.pictures > 0 {
		r.warnf("the pictures in %s are not read; save it as a PDF if a page is a picture", f.subject())
	}
	return r.write(f, strings.TrimSpace(w.text.String()))
}

func textParts(archive *zip.Reader) (parts []*zip.File) {
	for _, pattern := range docxParts {
		for _, file := range archive.File {
			if matched, _ := path.Match(pattern, file.Name); matched {
				parts = append(parts, file)
			}
		}
	}
	return parts
}

// wordText writes WordprocessingML as text, with a line for each paragraph and for each row of a table.
type wordText struct {
	text strings.Builder
	// cells counts the table cells around the current element, inside which nothing ends the line.
	cells int
	// pending is written before the next text: a list's or a heading's marker, or the space between paragraphs in a cell.
	pending  string
	pictures int
}

func (w *wordText) readPart(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	decoder := xml.NewDecoder(content)
	for {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		}
		switch element := token.(type) {
		case xml.StartElement:
			err = w.start(decoder, element)
		case xml.EndElement:
			w.end(element.Name.Local)
		}
		if err != nil {
			return err
		}
	}
}

func (w *wordText) start(decoder *xml.Decoder, element xml.StartElement) error {
	switch element.Name.Local {
	case "del", "moveFrom", "Fallback", "tabs", "pPrChange":
		// These hold what has been removed, a second copy for older programs, or settings.
		return decoder.Skip()
	case "t":
		var text string
		err := decoder.DecodeElement(&text, &element)
		w.write(text)
		return err
	case "tab":
		w.write("\t")
	case "noBreakHyphen":
		w.write("-")
	case "br", "cr":
		w.endLine()
	case "numPr":
		if w.pending == "" {
			w.pending = "- "
		}
	case "pStyle":
		if level := headingLevel(element); level > 0 {
			w.pending = strings.Repeat("#", level) + " "
		}
	case "tc":
		w.cells++
		w.text.WriteString("| ")
	case "blip":
		w.pictures++
	}
	return nil
}

func (w *wordText) end(name string) {
	switch name {
	case "p", "tbl":
		w.endLine()
	case "tc":
		w.cells--
		w.pending = ""
		w.text.WriteString(" ")
	case "tr":
		w.text.WriteString("|")
		w.endLine()
	}
}

func (w *wordText) write(text string) {
	w.text.WriteString(w.pending + text)
	w.pending = ""
}

func (w *wordText) endLine() {
	if w.cells > 0 {
		w.pending = " "
		return
	}
	w.pending = ""
	if !strings.HasSuffix(w.text.String(), "\n\n") {
		w.text.WriteString("\n")
	}
}

// headingLevel returns the number in a style such as Heading2, or 0.
func headingLevel(style xml.StartElement) int {
	for _, attribute := range style.Attr {
		if number, ok := strings.CutPrefix(attribute.Value, "Heading"); ok {
			level, _ := strconv.Atoi(number)
			return min(level, 6)
		}
	}
	return 0
}
