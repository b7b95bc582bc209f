package document

import (
	"bufio"
	"bytes"
	"cmp"
	"mime"
	"strings"
	"time"

	"github.com/emersion/go-message"
	"github.com/emersion/go-message/mail"
	"github.com/emersion/go-message/textproto"
	"golang.org/x/net/html/charset"
)

// maxHeaderBytes is the most of a mail that may be its header.
const maxHeaderBytes = 1 << 20

// Fields returns the headers of a mail, and nil for any other file. It reads nothing else, and so is cheap.
//
// The keys are in lowerCamelCase, such as from, subject, messageId and listId. Of a header that is repeated,
// the first counts. from, to, cc, subject, date and messageId are always there, and date is in RFC 3339.
func Fields(f File) map[string]string {
	if TypeOf(f) != typeMail {
		return nil
	}
	return fieldsOf(readHeader(f))
}

// MayBeMail reports whether a file's name and declared type leave open that [Fields] finds headers in its content.
func MayBeMail(f File) bool {
	declared, _, _ := mime.ParseMediaType(f.MediaType)
	return declared == typeMail || formatOf(declared) == unsupported || namedType(f) == typeMail
}

// readHeader returns what comes before the end of a mail's header, or before a fault in it.
func readHeader(f File) message.Header {
	header, _ := textproto.ReadHeader(bufio.NewReader(bytes.NewReader(mailBytes(f, maxHeaderBytes))))
	return message.Header{Header: header}
}

// mailBytes returns up to limit bytes of a mail, without what an editor or an mbox file has put ahead of it.
func mailBytes(f File, limit int) []byte {
	content := bytes.TrimPrefix(f.Content, []byte("\ufeff"))
	if bytes.HasPrefix(content, []byte("From ")) {
		_, content, _ = bytes.Cut(content, []byte("\n"))
	}
	return content[:min(len(content), limit)]
}

func fieldsOf(header message.Header) map[string]string {
	fields := map[string]string{"from": "", "to": "", "cc": "", "subject": "", "date": "", "messageId": ""}
	for all := header.Fields(); all.Next(); {
		key := lowerCamelCase(all.Key())
		fields[key] = cmp.Or(fields[key], headerText(all.Value()))
	}
	date, err := (&mail.Header{Header: header}).Date()
	if err == nil && !date.IsZero() {
		fields["date"] = date.Format(time.RFC3339)
	}
	return fields
}

// headerText decodes a header's value. What cannot be decoded stays as it is written.
func headerText(value string) string {
	decoder := mime.WordDecoder{CharsetReader: charset.NewReaderLabel}
	if decoded, err := decoder.DecodeHeader(value); err == nil {
		value = decoded
	}
	return oneLine(value)
}

func oneLine(text string) string {
	return strings.Join(strings.Fields(strings.ToValidUTF8(text, "\uFFFD")), " ")
}

func lowerCamelCase(name string) (key string) {
	for word := range strings.SplitSeq(strings.ToLower(name), "-") {
		if key != "" && word != "" {
			word = strings.ToUpper(word[:1]) + word[1:]
		}
		key += word
	}
	return key
}
