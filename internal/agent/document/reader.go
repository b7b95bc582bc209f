package document

import (
	"bytes"
	"fmt"
	"strings"
)

// unreadNote tells a model of a part that a document goes without.
const unreadNote = "(This file could not be read.)"

// reader builds one document, of a file and of all that is attached to it.
type reader struct {
	doc    Document
	text   strings.Builder
	pdfium *pdfLibrary
	// depth and parts say how far into a mail it is.
	depth, parts int
}

// convert does the work of [Convert] in this process.
func (r *reader) convert(f File) (*Document, error) {
	r.doc = Document{Name: f.Name, MediaType: TypeOf(f), Fields: Fields(f)}
	if err := r.read(f); err != nil {
		return nil, err
	}
	r.doc.Text = r.text.String()
	return &r.doc, nil
}

func (r *reader) read(f File) error {
	mediaType := TypeOf(f)
	switch formatOf(mediaType) {
	case plainText:
		return r.readText(f)
	case webPage:
		return r.readHTML(f)
	case mailMessage:
		return r.readMail(f)
	case picture:
		return r.readPicture(f, false)
	case pdfFile:
		return r.readPDF(f)
	case wordFile:
		return r.readDOCX(f)
	}
	return refuse(f, mediaType)
}

// encryptedPackage is the name, in UTF-16, under which Office keeps a document that has a password.
const encryptedPackage = "E\x00n\x00c\x00r\x00y\x00p\x00t\x00e\x00d\x00P\x00a\x00c\x00k\x00a\x00g\x00e\x00"

// refuse returns the error of a file that is in no known format.
func refuse(f File, mediaType string) error {
	if bytes.Contains(f.Content, []byte(encryptedPackage)) {
		return f.errorf(Encrypted, "is an encrypted Office document; remove its password in a run step first")
	}
	return f.errorf(Unsupported, "is %s, which leather cannot show a model; convert it in a run step first, "+
		"such as with pandoc or a speech recogniser", mediaType)
}

// write adds a paragraph of f.
func (r *reader) write(f File, paragraph string) error {
	if r.text.Len()+len(paragraph) > maxTextBytes {
		return f.errorf(TooLarge, "has more than the limit of %d MiB of text", maxTextBytes>>20)
	}
	if r.text.Len() > 0 && paragraph != "" {
		r.text.WriteString("\n\n")
	}
	r.text.WriteString(paragraph)
	return nil
}

func (r *reader) warnf(format string, args ...any) {
	r.doc.Warnings = append(r.doc.Warnings, fmt.Sprintf(format, args...))
}
