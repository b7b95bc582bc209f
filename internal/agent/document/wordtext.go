package document

import (
	"archive/zip"
	"encoding/xml"
	"errors"
	"io"
	"strconv"
	"strings"
)

// wordText writes WordprocessingML as text, with a line for each paragraph and for each row of a table.
type wordText struct {
	text strings.Builder
	// cells counts the table cells around the current element, inside which nothing ends the line.
	cells int
	// pending is written before the next text: a list's or a heading's marker, or the space between paragraphs in a cell.
	pending string
	// hasWords says that the text holds more than pictures.
	hasWords bool
	// picture returns the line that stands for the picture to which a part refers by id.
	picture func(part, id string, isPage bool) (string, error)
	// part is the name of the one that is being read, and area that of its current drawing, in square inches.
	part string
	area float64
}

const (
	// halfPage is the area, in square inches, from which a picture is taken for a scanned page. Margins do not count.
	halfPage = 30
	// unitsPerInch is the measure of a drawing's extent.
	unitsPerInch = 914400
)

func (w *wordText) readPart(part *zip.File) error {
	content, err := part.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	w.part = part.Name
	decoder := xml.NewTokenDecoder(&shallow{decoder: xml.NewDecoder(content)})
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
		w.hasWords = w.hasWords || strings.TrimSpace(text) != ""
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
	case "extent":
		width, _ := strconv.ParseFloat(attributeOf(element, "cx"), 64)
		height, _ := strconv.ParseFloat(attributeOf(element, "cy"), 64)
		w.area = width * height / (unitsPerInch * unitsPerInch)
	case "blip":
		return w.writePicture(attributeOf(element, "embed"))
	case "imagedata":
		// This is the older form, which Word also leaves empty in shapes that show no picture.
		if id := attributeOf(element, "id"); id != "" {
			return w.writePicture(id)
		}
	}
	return nil
}

// writePicture gives a picture a line of its own, except in a table.
func (w *wordText) writePicture(id string) error {
	label, err := w.picture(w.part, id, w.area >= halfPage)
	gap := "\n"
	if w.cells > 0 {
		gap = " "
	}
	if text := w.text.String(); text != "" && !strings.HasSuffix(text, gap) {
		w.pending = gap
	}
	w.write(label)
	w.pending = gap
	return err
}

func attributeOf(element xml.StartElement, name string) string {
	for _, attribute := range element.Attr {
		if attribute.Name.Local == name {
			return attribute.Value
		}
	}
	return ""
}

func (w *wordText) end(name string) {
	switch name {
	case "p", "tbl":
		w.endLine()
	case "drawing":
		w.area = 0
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

var errTooDeep = errors.New("nested too deeply")

// shallow passes on tokens until they are nested past the limit.
type shallow struct {
	decoder *xml.Decoder
	depth   int
}

func (s *shallow) Token() (xml.Token, error) {
	token, err := s.decoder.RawToken()
	switch token.(type) {
	case xml.StartElement:
		s.depth++
	case xml.EndElement:
		s.depth--
	}
	if s.depth > maxXMLDepth {
		return nil, errTooDeep
	}
	return token, err
}
