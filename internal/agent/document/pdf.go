package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"image"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	pdferrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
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
	defer lib.FPDF_CloseDocument(&requests.FPDF_CloseDocument{Document: opened.Document})
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: opened.Document})
	if err != nil || count.PageCount == 0 {
		return f.errorf(Damaged, "is a damaged PDF, in which no page is found")
	}
	if count.PageCount > maxPages {
		return f.errorf(TooLarge, "has %d pages, and the limit is %d", count.PageCount, maxPages)
	}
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
	return nil
}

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

// pdfPage is one page of an open PDF.
type pdfPage struct {
	lib      pdfium.Pdfium
	document references.FPDF_DOCUMENT
	index    int
	loaded   requests.Page
}

// open loads the page, with what has been typed into its form as part of its text.
func (p *pdfPage) open() error {
	if err := p.load(); err != nil {
		return err
	}
	form, err := p.lib.FPDF_GetFormType(&requests.FPDF_GetFormType{Document: p.document})
	if err != nil || form.FormType == enums.FPDF_FORMTYPE_NONE {
		return err
	}
	_, err = p.lib.FPDFPage_Flatten(&requests.FPDFPage_Flatten{Page: p.loaded})
	p.close()
	if err != nil {
		return err
	}
	return p.load()
}

func (p *pdfPage) load() error {
	page, err := p.lib.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: p.document, Index: p.index})
	if err != nil {
		return err
	}
	p.loaded = requests.Page{ByReference: &page.Page}
	return nil
}

func (p *pdfPage) close() {
	_, _ = p.lib.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: *p.loaded.ByReference}) // It only frees memory.
}

func (p *pdfPage) text() (string, error) {
	found, err := p.lib.GetPageText(&requests.GetPageText{Page: p.loaded})
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(found.Text, "\r\n", "\n")
	// PDFium has these two for a hyphen at the end of a line, which may as well be part of a name or a number.
	text = strings.ReplaceAll(text, "\uFFFE", "-\n")
	text = strings.ReplaceAll(text, "\x02", "-\n")
	return strings.TrimSpace(text), nil
}

// isMostlyPicture reports whether one picture covers half of the page.
func (p *pdfPage) isMostlyPicture() bool {
	size, sizeErr := p.lib.GetPageSize(&requests.GetPageSize{Page: p.loaded})
	objects, err := p.lib.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.loaded})
	if sizeErr != nil || err != nil {
		return false
	}
	for i := range objects.Count {
		if p.pictureArea(i) >= size.Width*size.Height/2 {
			return true
		}
	}
	return false
}

// pictureArea returns the area of one of the page's objects, or 0 if that is no picture.
func (p *pdfPage) pictureArea(index int) float64 {
	object, err := p.lib.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.loaded, Index: index})
	if err != nil {
		return 0
	}
	kind, err := p.lib.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object.PageObject})
	if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE {
		return 0
	}
	box, err := p.lib.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object.PageObject})
	if err != nil {
		return 0
	}
	return float64((box.Right - box.Left) * (box.Top - box.Bottom))
}

// render draws the page as large as a model is sent it. The picture is the library's memory, until release is called.
func (p *pdfPage) render() (picture *image.RGBA, release func(), err error) {
	size, err := p.lib.GetPageSize(&requests.GetPageSize{Page: p.loaded})
	if err != nil {
		return nil, nil, err
	}
	width, height := sentSize(size.Width, size.Height)
	drawn, err := p.lib.RenderPageInPixels(&requests.RenderPageInPixels{
		Page: p.loaded, Width: width, Height: height, RenderFlags: enums.FPDF_RENDER_FLAG_ANNOT,
	})
	if err != nil {
		return nil, nil, err
	}
	return drawn.Result.Image, drawn.Cleanup, nil
}
