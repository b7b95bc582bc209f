package document

import (
	"bytes"
	"fmt"
	"mime"
	"strings"
	"unicode/utf8"

	"github.com/gabriel-vasile/mimetype"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
)

const nameTheEncoding = "name its encoding with ingest --encoding, a Worker's encoding, or charset= in its Content-Type"

// WithEncoding returns a media type, which may be empty, with its charset set. It fails for an encoding that is not known.
func WithEncoding(mediaType, name string) (string, error) {
	if name == "" {
		return mediaType, nil
	}
	if encodingNamed(name) == nil {
		return "", fmt.Errorf("%q is no known encoding; use a name such as utf-8, utf-16le, windows-1252 or shift_jis", name)
	}
	bare, _, _ := mime.ParseMediaType(mediaType)
	if bare == "" {
		bare = typeAny
	}
	return mime.FormatMediaType(bare, map[string]string{"charset": name}), nil
}

// encodingNamed returns nil for a name that is not known, or that browsers know only to blank out the whole text.
func encodingNamed(name string) encoding.Encoding {
	coding, err := htmlindex.Get(name)
	if err != nil || coding == encoding.Replacement {
		return nil
	}
	return coding
}

func (f File) charset() string {
	_, parameters, _ := mime.ParseMediaType(f.MediaType)
	return parameters["charset"]
}

func (r *reader) readText(f File) error {
	text, err := r.decode(f)
	if err != nil {
		return err
	}
	return r.write(f, text)
}

// RawText returns a text, a web page or a mail as it is written, with no conversion. It is empty for any other file.
func RawText(f File) string {
	if format := formatOf(TypeOf(f)); format != plainText && format != webPage && format != mailMessage || !isText(f) {
		return ""
	}
	text, err := new(reader).decode(f)
	if err != nil {
		return strings.ToValidUTF8(string(f.Content), " ") // Its ASCII is right in any case.
	}
	return text
}

// decode returns a file's text. A byte order mark counts for more than a declared charset, as it does in a browser.
func (r *reader) decode(f File) (string, error) {
	content, marked := bytes.CutPrefix(f.Content, []byte("\ufeff"))
	coding := utf16Of(content)
	if name := f.charset(); name != "" && coding == nil && !marked {
		coding = encodingNamed(name)
		if coding == nil && !utf8.Valid(content) {
			return "", f.errorf(UnknownEncoding, "declares the encoding %q, which is not known; %s", name, nameTheEncoding)
		}
		// Programs call their output ASCII or Latin-1 whatever it holds, and Western text is never UTF-8 by chance.
		if strings.HasSuffix(strings.ToLower(name), "ascii") || coding == charmap.Windows1252 && utf8.Valid(content) {
			coding = nil
		}
	}
	if coding != nil && coding != unicode.UTF8 {
		decoded, err := coding.NewDecoder().Bytes(content)
		return string(decoded), err
	}
	if utf8.Valid(content) {
		return string(content), nil
	}
	if marked || coding == unicode.UTF8 {
		return strings.ToValidUTF8(string(content), "\uFFFD"), nil
	}
	return r.decodeDoubtful(f, content)
}

// decodeDoubtful reads text that declares no encoding, and is not UTF-8.
func (r *reader) decodeDoubtful(f File, content []byte) (string, error) {
	good, bad := 0, 0
	for rest := content; len(rest) > 0; {
		char, size := utf8.DecodeRune(rest)
		switch {
		case size > 1:
			good++
		case char == utf8.RuneError:
			bad++
		}
		rest = rest[size:]
	}
	// A few stray bytes prove nothing. Western languages write at most every tenth letter outside ASCII.
	const stray = 8
	switch {
	case good >= bad:
		return strings.ToValidUTF8(string(content), "\uFFFD"), nil
	case bad > stray && bad > len(content)/8:
		return "", f.errorf(UnknownEncoding, "is not UTF-8, and its encoding cannot be told from its bytes; %s", nameTheEncoding)
	}
	r.warnf("%s is not UTF-8, so its encoding is ambiguous, and it was read as Windows-1252; %s", f.subject(), nameTheEncoding)
	decoded, err := charmap.Windows1252.NewDecoder().Bytes(content)
	return string(decoded), err
}

// utf16Of returns the UTF-16 that content is in, or nil. Without a mark, every other byte of Latin text is 0.
func utf16Of(content []byte) encoding.Encoding {
	var zeros [2]int
	sample := content[:min(len(content), 512)]
	for i, b := range sample {
		if b == 0 {
			zeros[i%2]++
		}
	}
	switch {
	case bytes.HasPrefix(content, []byte("\xff\xfe")), zeros[1] > len(sample)/4+1 && zeros[0] == 0:
		return unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
	case bytes.HasPrefix(content, []byte("\xfe\xff")), zeros[0] > len(sample)/4+1 && zeros[1] == 0:
		return unicode.UTF16(unicode.BigEndian, unicode.UseBOM)
	}
	return nil
}

// isText reports whether a file begins with next to no control characters, or has them only between its words.
func isText(f File) bool {
	sample := head(f.Content)
	coding := utf16Of(sample)
	if coding == nil && strings.HasPrefix(strings.ToLower(f.charset()), "utf-16") {
		coding = encodingNamed(f.charset())
	}
	if coding != nil {
		sample, _ = coding.NewDecoder().Bytes(sample)
	}
	controls, runs := countControls(sample)
	if controls <= 2+len(sample)/100 {
		return true
	}
	// Programs separate fields with control characters, as find -print0 does, and a crash leaves zeros in a log.
	const leastFieldBytes = 3
	separated := len(sample)-controls >= runs*leastFieldBytes
	return separated && utf8.Valid(f.Content) && !hasSignature(sample)
}

// countControls counts the control characters that are no part of prose, and the runs in which they stand.
func countControls(sample []byte) (controls, runs int) {
	inRun := false
	for _, b := range sample {
		isControl := b < '\a' || b > '\r' && b < ' ' && b != '\x1b'
		if isControl {
			controls++
		}
		if isControl && !inRun {
			runs++
		}
		inRun = isControl
	}
	return controls, runs
}

// hasSignature reports whether a file begins as some binary format does.
func hasSignature(sample []byte) bool {
	found, _, _ := strings.Cut(mimetype.Detect(sample).String(), ";")
	return found != typeAny && formatOf(found) != plainText
}
