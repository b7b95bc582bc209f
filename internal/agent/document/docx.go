package document

import (
	"archive/zip"
	"bytes"
	"errors"
	"path"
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
		err := w.readPart(part)
		if errors.Is(err, errTooDeep) {
			return f.errorf(TooLarge, "is a DOCX that is nested deeper than the limit of %d levels", maxXMLDepth)
		}
		if err != nil {
			return f.errorf(Damaged, "is a DOCX whose %s is damaged: %v", part.Name, err)
		}
	}
	text := strings.TrimSpace(w.text.String())
	if w.pictures > 0 && text == "" {
		return f.errorf(Unsupported, "is a DOCX that holds only pictures; save it as a PDF in a run step first")
	}
	if w.pictures > 0 {
		r.warnf("the pictures in %s are not read; save it as a PDF if a page is a picture", f.subject())
	}
	return r.write(f, text)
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
