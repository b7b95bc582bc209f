package document

import (
	"image"
	"math"
	"strings"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/enums"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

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
	// GetPageText would call into the library for each character.
	loaded, err := p.lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: p.loaded})
	if err != nil {
		return "", err
	}
	defer func() { _, _ = p.lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: loaded.TextPage}) }()
	characters, err := p.lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: loaded.TextPage})
	if err != nil || characters.Count <= 0 {
		return "", err
	}
	found, err := p.lib.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: loaded.TextPage, Count: characters.Count})
	if err != nil {
		return "", err
	}
	text := strings.ReplaceAll(found.Text, "\r\n", "\n")
	// PDFium has these two for a hyphen at the end of a line, which may as well be part of a name or a number.
	text = strings.ReplaceAll(text, "\uFFFE", "-\n")
	text = strings.ReplaceAll(text, "\x02", "-\n")
	return strings.TrimSpace(text), nil
}

// isMostlyPicture reports whether pictures cover half of the page. Some scanners cut a page into strips.
func (p *pdfPage) isMostlyPicture() bool {
	size, sizeErr := p.lib.GetPageSize(&requests.GetPageSize{Page: p.loaded})
	objects, err := p.lib.FPDFPage_CountObjects(&requests.FPDFPage_CountObjects{Page: p.loaded})
	if sizeErr != nil || err != nil {
		return false
	}
	var area float64
	for i := range objects.Count {
		object, err := p.lib.FPDFPage_GetObject(&requests.FPDFPage_GetObject{Page: p.loaded, Index: i})
		if err == nil {
			area += p.pictureArea(object.PageObject)
		}
	}
	return area >= size.Width*size.Height/2
}

// pictureArea returns the area of an object that is a picture, or of the pictures within it.
func (p *pdfPage) pictureArea(object references.FPDF_PAGEOBJECT) float64 {
	kind, err := p.lib.FPDFPageObj_GetType(&requests.FPDFPageObj_GetType{PageObject: object})
	if err == nil && kind.Type == enums.FPDF_PAGEOBJ_FORM {
		return p.pictureAreaWithin(object)
	}
	if err != nil || kind.Type != enums.FPDF_PAGEOBJ_IMAGE {
		return 0
	}
	box, err := p.lib.FPDFPageObj_GetBounds(&requests.FPDFPageObj_GetBounds{PageObject: object})
	if err != nil {
		return 0
	}
	return float64((box.Right - box.Left) * (box.Top - box.Bottom))
}

// pictureAreaWithin looks into a group of objects, in which a program that stamps a scan wraps the page.
func (p *pdfPage) pictureAreaWithin(group references.FPDF_PAGEOBJECT) (area float64) {
	placed, placeErr := p.lib.FPDFPageObj_GetMatrix(&requests.FPDFPageObj_GetMatrix{PageObject: group})
	objects, err := p.lib.FPDFFormObj_CountObjects(&requests.FPDFFormObj_CountObjects{PageObject: group})
	if placeErr != nil || err != nil {
		return 0
	}
	for i := range objects.Count {
		object, err := p.lib.FPDFFormObj_GetObject(&requests.FPDFFormObj_GetObject{PageObject: group, Index: uint64(i)})
		if err == nil {
			area += p.pictureArea(object.PageObject)
		}
	}
	m := placed.Matrix
	return area * math.Abs(float64(m.A*m.D-m.B*m.C))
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
	return drawn.Result.RenderedImage.(*image.RGBA), drawn.Cleanup, nil
}
