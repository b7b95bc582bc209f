package document

import (
	"archive/zip"
	"bytes"
	"fmt"
	"testing"
)

// illustrated is a DOCX in which the ids logo, scan and drawing stand for two PNGs and a metafile.
func illustrated(body string) File {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for name, content := range map[string]string{
		"word/document.xml": body,
		"word/_rels/document.xml.rels": `<Relationships><Relationship Id="logo" Target="media/1.png"/>` +
			`<Relationship Id="scan" Target="/word/media/2.png"/><Relationship Id="drawing" Target="media/3.emf"/></Relationships>`,
		"word/media/1.png": string(transparent(40, 40).Content),
		"word/media/2.png": string(transparent(60, 80).Content),
		"word/media/3.emf": "\x01\x00\x00\x00",
	} {
		must(must(archive.Create(name)).Write([]byte(content)))
	}
	_ = archive.Close()
	return File{Name: "a.docx", Content: data.Bytes()}
}

func drawing(id string, inches int) string {
	return fmt.Sprintf(`<w:drawing><wp:extent cx="%d" cy="%[1]d"/><a:blip r:embed=%q/></w:drawing>`, inches*unitsPerInch, id)
}

func TestThePicturesOfADOCXStandInItsText(t *testing.T) {
	d := convert(t, illustrated("<w:p><w:t>Dear all,</w:t>"+drawing("logo", 1)+"<w:t>see below.</w:t></w:p>"+
		"<w:p>"+drawing("scan", 7)+`</w:p><w:p><v:imagedata r:id="logo"/></w:p><w:p>`+drawing("drawing", 1)+"</w:p>"))
	same(t, "Dear all,\n[Image 1: in a.docx]\nsee below.\n[Image 2: in a.docx]\n[Image 1: in a.docx]\n"+
		"[Picture] (This file could not be read.)", d.Text)
	same(t, 2, len(d.Images))
	same(t, []bool{true, false}, []bool{d.Images[0].Optional, d.Images[1].Optional})
	same(t, []string{"a part of a.docx was not read: 3.emf is in a format that leather cannot show"}, d.Warnings)
}

func TestADOCXNeedsThePicturesThatStandForItsPages(t *testing.T) {
	same(t, false, convert(t, illustrated(drawing("logo", 1))).Images[0].Optional)
	_, err := Convert(t.Context(), illustrated("<w:t>Signed copy:</w:t>"+drawing("drawing", 7)))
	isFault(t, err, Unsupported, "3.emf")
}
