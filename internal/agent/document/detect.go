package document

import (
	"bytes"
	"encoding/json"
	"mime"
	"net/mail"
	"path"
	"strings"

	"github.com/gabriel-vasile/mimetype"

	"leather/internal/base/textx"
)

// The media types that have a name in the code.
const (
	typeText = "text/plain"
	typeHTML = "text/html"
	typeMail = "message/rfc822"
	typePDF  = "application/pdf"
	typeDOCX = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
	typeRTF  = "application/rtf"
	typeAny  = "application/octet-stream"
)

// format is a way to read a file.
type format int

const (
	unsupported format = iota
	plainText
	webPage
	mailMessage
	picture
	pdfFile
	wordFile
)

func formatOf(mediaType string) format {
	switch mediaType {
	case typeHTML, "application/xhtml+xml":
		return webPage
	case typeMail:
		return mailMessage
	case "image/png", "image/vnd.mozilla.apng", "image/apng", "image/jpeg", "image/webp", "image/gif":
		return picture
	case typePDF:
		return pdfFile
	case typeDOCX:
		return wordFile
	}
	for _, suffix := range []string{"json", "xml", "yaml"} {
		if strings.HasSuffix(mediaType, suffix) {
			return plainText
		}
	}
	if strings.HasPrefix(mediaType, "text/") {
		return plainText
	}
	return unsupported
}

// textTypes are the types of the extensions that matter here. The system's own table differs between machines.
var textTypes = map[string]string{
	".htm": typeHTML, ".html": typeHTML, ".xhtml": typeHTML, ".eml": typeMail, ".txt": typeText, ".log": typeText,
	".md": "text/markdown", ".csv": "text/csv", ".json": "application/json",
}

func namedType(f File) string { return textTypes[strings.ToLower(path.Ext(f.Name))] }

// TypeOf returns what a file is, without parameters. The bytes decide, since senders and names are often wrong.
// Among the kinds of text, the declared type does, and else the name.
func TypeOf(f File) string {
	switch {
	case bytes.HasPrefix(bytes.TrimLeft(head(f.Content), "\ufeff \t\r\n"), []byte("%PDF-")):
		return typePDF
	case bytes.HasPrefix(f.Content, []byte(`{\rtf`)):
		return typeRTF
	case bytes.HasPrefix(f.Content, []byte("\x89PNG")), bytes.HasPrefix(f.Content, []byte("\xff\xd8\xff")):
		return binaryType(f) // A picture that is cut short may have no control character.
	}
	declared, _, _ := mime.ParseMediaType(f.MediaType)
	named := namedType(f)
	// A mail may hold binary attachments as they are.
	if declared == typeMail || named == typeMail && isMail(mailBytes(f, maxHeaderBytes)) {
		return typeMail
	}
	if !isText(f) {
		return binaryType(f)
	}
	for _, mediaType := range []string{declared, named} {
		switch format := formatOf(mediaType); {
		case format == webPage && !hasMarkup(f.Content):
			return typeText
		case format == plainText, format == webPage, format == mailMessage:
			return mediaType
		}
	}
	switch {
	case isHTML(f.Content):
		return typeHTML
	case isMail(f.Content[:min(len(f.Content), maxHeaderBytes)]):
		return typeMail
	}
	return typeText
}

// IsPlainText reports whether a file is text that needs nothing but decoding, which costs next to nothing.
func IsPlainText(f File) bool { return formatOf(TypeOf(f)) == plainText }

// NeedsWhole reports, from its first bytes, whether a file is in a format of which no part can be read alone.
func NeedsWhole(f File) bool {
	format := formatOf(TypeOf(f))
	return format != plainText && format != webPage && format != unsupported
}

func binaryType(f File) string {
	found, _, _ := strings.Cut(mimetype.Detect(f.Content).String(), ";")
	if found == "application/zip" && strings.EqualFold(path.Ext(f.Name), ".docx") {
		return typeDOCX // Only the start of an archive is looked at.
	}
	if format := formatOf(found); format == plainText || format == webPage || format == mailMessage {
		return typeAny // It only begins as text.
	}
	return found
}

func head(content []byte) []byte { return content[:min(len(content), 8<<10)] }

// hasMarkup tells a page from JSON and plain text, which PHP and others also call HTML unless they are told not to.
func hasMarkup(content []byte) bool {
	return bytes.Contains(content, []byte("<")) && !json.Valid(content)
}

// isHTML takes only a whole page for one, since Markdown may begin with a tag too.
func isHTML(content []byte) bool {
	start := bytes.TrimSpace(textx.Decode(content[:min(len(content), 256)]))
	start = bytes.ToLower(start)
	return bytes.HasPrefix(start, []byte("<!doctype html")) || bytes.HasPrefix(start, []byte("<html"))
}

// isMail asks for a header that only a mail program writes, since a note may begin with From and Date too.
func isMail(content []byte) bool {
	name, _, _ := bytes.Cut(head(content), []byte(":"))
	if bytes.ContainsAny(name, " \n{[\"") {
		return false
	}
	m, err := mail.ReadMessage(bytes.NewReader(content))
	if err != nil {
		return false
	}
	return m.Header.Get("From") != "" && m.Header.Get("Message-Id")+m.Header.Get("Mime-Version")+m.Header.Get("Received") != ""
}
