package document

import (
	"archive/zip"
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"
	"time"

	"leather/internal/dev/pdftest"
)

func cutShort(f File) File {
	f.Content = f.Content[:len(f.Content)*3/4]
	return f
}

// hugePNG declares 60,000 by 60,000 pixels.
func hugePNG() File {
	f := transparent(1, 1)
	binary.BigEndian.PutUint32(f.Content[16:], 60_000)
	binary.BigEndian.PutUint32(f.Content[20:], 60_000)
	binary.BigEndian.PutUint32(f.Content[29:], crc32.ChecksumIEEE(f.Content[12:29]))
	return f
}

// hugeDOCX declares that it unpacks to a terabyte.
func hugeDOCX() File {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	must(archive.CreateRaw(&zip.FileHeader{Name: "word/document.xml", UncompressedSize64: 1 << 40}))
	_ = archive.Close()
	return File{Name: "a.docx", Content: data.Bytes()}
}

func docxOf(xml string) File {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	must(must(archive.Create("word/document.xml")).Write([]byte(xml)))
	_ = archive.Close()
	return File{Name: "a.docx", Content: data.Bytes()}
}

func TestADOCXReadsWithItsChangesAccepted(t *testing.T) {
	d := convert(t, docxOf(`<w:p><w:t>Pay </w:t><w:del><w:delText>5</w:delText></w:del><w:ins><w:t>7</w:t></w:ins></w:p>`))
	same(t, "Pay 7", d.Text)
}

func nested(depth int) File {
	body := "Content-Type: text/plain\r\n\r\ntext"
	for range depth {
		body = multipart("mixed", body)
	}
	return mailOf(body)
}

func TestWhatCannotBeReadSaysWhy(t *testing.T) {
	pictures := slices.Repeat([]string{attached(sample("upright.gif"))}, maxImages+1)
	for name, c := range map[string]struct {
		file   File
		reason Reason
		words  string
	}{
		"a sound":          {File{Content: []byte("RIFF\x24\x00\x00\x00WAVEfmt \x10\x00")}, Unsupported, "is audio/wav"},
		"unknown bytes":    {File{Content: []byte("\x00\x00\x00\x07\x01\x02")}, Unsupported, "convert it in a run step"},
		"RTF":              {File{Content: []byte(`{\rtf1 a}`)}, Unsupported, "application/rtf"},
		"only a picture":   {docxOf("<w:p><a:blip/></w:p>"), Unsupported, "only linked to"},
		"an encrypted PDF": {sample("encrypted.pdf"), Encrypted, "encrypted.pdf is an encrypted PDF"},
		"as an attachment": {mailOf(multipart("mixed", attached(sample("encrypted.pdf")))), Encrypted, "a.eml has an attachment"},
		"a sealed mail":    {mailOf(multipart("encrypted", "\r\nx")), Encrypted, "PGP"},
		"half a PDF":       {cutShort(sample("chromium.pdf")), Damaged, "cut short"},
		"no PDF":           {File{Content: []byte("%PDF-1.4\n%%EOF")}, Damaged, "damaged PDF"},
		"half a DOCX":      {cutShort(sample("libreoffice.docx")), Damaged, "cut short"},
		"half a picture":   {cutShort(sample("sideways.jpg")), Damaged, "cut short"},
		"half a mail":      {cutShort(mailOf(multipart("mixed", attached(sample("scan.pdf"))))), Damaged, "cut short"},
		"too many bytes":   {File{Content: make([]byte, MaxBytes+1)}, TooLarge, "50 MiB"},
		"too many pages":   {File{Content: pdftest.Text(maxPages+1, 0)}, TooLarge, "2001 pages"},
		"too many pixels":  {hugePNG(), TooLarge, "60000 by 60000"},
		"too many images":  {mailOf(multipart("mixed", pictures...)), TooLarge, "200 pictures"},
		"too much XML":     {hugeDOCX(), TooLarge, "200 MiB"},
		"too deep a DOCX":  {docxOf("<del>" + strings.Repeat("<a>", 600)), TooLarge, "512 levels"},
		"too deep a mail":  {nested(maxNesting + 1), TooLarge, "20 within each other"},
		"too deep a page":  {File{Content: []byte("<html>" + strings.Repeat("<div>", 600))}, TooLarge, "512"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Convert(t.Context(), c.file)
			isFault(t, err, c.reason, c.words)
		})
	}
}

// endless is a small PDF whose page draws a form ten times, which draws the next ten times, and so on.
func endless() File {
	var forms []string
	const depth = 12
	for i := range depth {
		entries := fmt.Sprintf("/Subtype /Form /BBox [0 0 9 9] /Resources << /XObject << /X %d 0 R >> >>", 7+i)
		forms = append(forms, pdftest.Stream(entries, strings.Repeat("/X Do ", 10)))
	}
	return onePage("", "/Resources << /XObject << /X 6 0 R >> >>", pdftest.Stream("", "/X Do"), forms...)
}

func TestAConverterIsStoppedAtItsLimits(t *testing.T) {
	_, err := convertApart(t.Context(), transparent(7000, 7000), maxDuration, 32<<20)
	isFault(t, err, TooLarge, "32 MiB of memory")

	_, err = convertApart(t.Context(), endless(), 300*time.Millisecond, maxMemoryBytes)
	isFault(t, err, TooLarge, "longer than the limit of 300ms")

	// A server that is stopping must not blame the file.
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := Convert(ctx, endless()); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("the error is %v, want the context's", err)
	}
}

// FuzzInProcess covers the code that a server runs itself, where no converter shields it.
func FuzzInProcess(f *testing.F) {
	f.Add([]byte(header+"\r\nHi"), "")
	f.Add([]byte("\xff\xfea\x00"), "text/plain; charset=utf-16")
	f.Fuzz(func(t *testing.T, content []byte, mediaType string) {
		file := File{MediaType: mediaType, Content: content}
		Fields(file)
		if !IsPlainText(file) {
			return
		}
		if d, err := Convert(t.Context(), file); err == nil && strings.ToValidUTF8(d.Text, "") != d.Text {
			t.Errorf("%q is not UTF-8", d.Text)
		}
	})
}
