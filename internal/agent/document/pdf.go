package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"strings"

	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/requests"
)

// stampBytes is the most text that a scanner is taken to stamp on a page, such as its name and a number.
const stampBytes = 200

// readPDF adds each page's text, or its picture if it has none.
func (r *reader) readPDF(f File) error {
	// PDFium would show what is left of a file without a word.
	if bytes.LastIndex(f.Content, []byte("%%EOF")) <= bytes.LastIndex(f.Content, []byte(" obj")) {
		return f.errorf(Damaged, "is a PDF that is cut short")
	}
	lib, err := r.pdfium.load()
	if err != nil {
		return err
	}
	opened, err := lib.OpenDocument(&requests.OpenDocument{File: &f.Content})
	if errors.Is(err, pdferrors.ErrPassword) || errors.Is(err, pdferrors.ErrSecurity) {
		return f.errorf(Encrypted, "is an encrypted PDF; remove its password in a run step first, such as with qpdf")
	}
	if err != nil {
		return f.errorf(Damaged, "is a damaged PDF: %v", err)
	}
	defer func() { _, _ = lib.FPDF_CloseDocument(&requests.FPDF_CloseDocument{Document: opened.Document}) }()
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil || count.PageCount == 0 {
		return f.errorf(Damaged, "is a damaged PDF, in which no page is found")
	}
	if count.PageCount > maxPages {
		return f.errorf(TooLarge, "has %d pages, and the limit is %d", count.PageCount, maxPages)
	}
	earlier := len(r.doc.Images)
	for i := range count.PageCount {
		err := r.readPage(f, &pdfPage{lib: lib, document: opened.Document, index: i}, count.PageCount)
		if _, ofTheFile := errors.AsType[*Error](err); ofTheFile {
			return err
		}
		if err != nil {
			cause, _, _ := strings.Cut(err.Error(), "\n")
			return f.errorf(Damaged, "is a PDF whose page %d is damaged or too complex: %s", i+1, cause)
		}
	}
	// If every page is a picture, the file is a scan, and its stamps are no stand-in for it.
	if pictures := r.doc.Images[earlier:]; len(pictures) == count.PageCount {
		for i := range pictures {
			pictures[i].Optional = false
		}
	}
	return nil
}

// readPage takes the text in the order in which its producer wrote it, which for LibreOffice
// and Chromium is column after column. A row of a table is a line.
func (r *reader) readPage(f File, page *pdfPage, pages int) error {
	if err := page.open(); err != nil {
		return err
	}
	defer page.close()
	text, err := page.text()
	if err != nil {
		return err
	}
	heading := fmt.Sprintf("[Page %d of %d]", page.index+1, pages)
	if err := r.write(f, strings.TrimSpace(heading+"\n"+text)); err != nil {
		return err
	}
	if len(text) > stampBytes || text != "" && !page.isMostlyPicture() {
		return nil
	}
	picture, release, err := page.render()
	if err != nil {
		return err
	}
	defer release()
	if isBlank(picture) {
		return nil
	}
	// A page with a few words may as well be a title on a photograph, which a model that cannot see can go without.
	return r.addImage(f, fmt.Sprintf("page %d of %s", page.index+1, cmp.Or(f.Name, "the PDF")), picture, text != "")
}

func isBlank(picture *image.RGBA) bool {
	return len(bytes.Trim(picture.Pix, "\xff")) == 0
}
