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

// readDOCX adds the paragraphs, tables and pictures of a Word document, as they read with all changes accepted.
func (r *reader) readDOCX(f File) error {
	archive, err := zip.NewReader(bytes.NewReader(f.Content), int64(len(f.Content)))
	if err != nil {
		return f.errorf(Damaged, "is a DOCX that is damaged or cut short: %v", err)
	}
	parts := textParts(archive)
	if len(parts) == 0 {
		return f.errorf(Damaged, "is a ZIP archive that holds no Word document")
	}
	media := &wordMedia{reader: r, docx: f, archive: archive, shown: map[string]*wordPicture{}}
	for _, part := range parts {
		if err := media.count(part); err != nil {
			return err
		}
	}
	w := wordText{picture: media.show}
	for _, part := range parts {
		err := w.readPart(part)
		if _, ofTheFile := errors.AsType[*Error](err); ofTheFile {
			return err
		}
		if errors.Is(err, errTooDeep) {
			return f.errorf(TooLarge, "is a DOCX that is nested deeper than the limit of %d levels", maxXMLDepth)
		}
		if err != nil {
			return f.errorf(Damaged, "is a DOCX whose %s is damaged: %v", part.Name, err)
		}
	}
	if err := media.judge(w.hasWords); err != nil {
		return err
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
