package document

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"mime"
	"path"
	"slices"
	"strings"

	"github.com/emersion/go-message"
)

// A mailPart is a part of a mail: either a file, or further parts.
type mailPart struct {
	File
	// kind is the declared media type, without parameters.
	kind string
	// attached says that the sender has marked it as an attachment, or given it a name.
	attached bool
	parts    []*mailPart
}

// readMail adds a mail's main headers, its body, and each attachment in turn.
func (r *reader) readMail(f File) error {
	entity, err := message.Read(bytes.NewReader(mailBytes(f, MaxBytes)))
	if entity == nil {
		return f.errorf(Damaged, "is a mail whose header is damaged: %v", err)
	}
	fields := fieldsOf(entity.Header)
	var lines []string
	for _, name := range []string{"From", "To", "Cc", "Date", "Subject"} {
		if value := fields[strings.ToLower(name)]; value != "" {
			lines = append(lines, name+": "+value)
		}
	}
	if err := r.write(f, strings.Join(lines, "\n")); err != nil {
		return err
	}
	r.depth++
	defer func() { r.depth-- }()
	top, err := r.split(f, entity, r.depth)
	if err != nil {
		return err
	}
	return r.readPart(f, top, false)
}

// split reads an entity of the mail f, with all that is within it.
func (r *reader) split(f File, entity *message.Entity, depth int) (*mailPart, error) {
	r.parts++
	if depth > maxNesting || r.parts > maxParts {
		return nil, f.errorf(TooLarge, "is a mail with more than the limit of %d parts, or of %d within each other",
			maxParts, maxNesting)
	}
	mendParameters(&entity.Header, "Content-Type")
	mendParameters(&entity.Header, "Content-Disposition")
	part := newMailPart(entity.Header)
	if !strings.HasPrefix(part.kind, "multipart/") {
		var err error
		part.Content, err = io.ReadAll(entity.Body)
		if err != nil {
			return nil, f.errorf(Damaged, "is a mail that is damaged or cut short: %v", err)
		}
		return part, nil
	}
	entity, _ = message.New(entity.Header, entity.Body) // It takes its boundary from the mended header.
	parts := entity.MultipartReader()
	for {
		next, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // An end that is wrapped has come too early.
			return part, nil
		}
		if next == nil {
			return nil, f.errorf(Damaged, "is a mail that is damaged or cut short: %v", err)
		}
		child, err := r.split(f, next, depth+1)
		if err != nil {
			return nil, err
		}
		part.parts = append(part.parts, child)
	}
}

// mendParameters writes a header anew if its sender has left out quotes, or put in stray semicolons.
func mendParameters(header *message.Header, name string) {
	if _, _, err := mime.ParseMediaType(header.Get(name)); err == nil {
		return
	}
	kind, rest, _ := strings.Cut(header.Get(name), ";")
	parameters := map[string]string{}
	for parameter := range strings.SplitSeq(rest, ";") {
		if key, value, ok := strings.Cut(parameter, "="); ok {
			parameters[strings.TrimSpace(key)] = strings.Trim(value, "\" \t")
		}
	}
	if mended := mime.FormatMediaType(strings.TrimSpace(kind), parameters); mended != "" {
		header.Set(name, mended)
	}
}

func newMailPart(header message.Header) *mailPart {
	kind, typeParameters, _ := header.ContentType()
	disposition, parameters, _ := header.ContentDisposition()
	part := &mailPart{kind: kind}
	if name := cmp.Or(parameters["filename"], typeParameters["name"]); name != "" {
		part.Name = path.Base(headerText(name))
	}
	part.attached = disposition == "attachment" || part.Name != ""
	part.MediaType = kind
	// go-message decodes a text by itself only if some package has given it a CharsetReader.
	if name := typeParameters["charset"]; name != "" && message.CharsetReader == nil {
		part.MediaType = fmt.Sprintf("%s; charset=%q", kind, name)
	}
	return part
}

// readPart adds a part of the mail f. An embedded one is there for the body to show, as a logo is.
func (r *reader) readPart(f File, part *mailPart, embedded bool) error {
	switch {
	case part.kind == "multipart/encrypted", strings.HasSuffix(part.kind, "pkcs7-mime"):
		return f.errorf(Encrypted, "is a mail that is sealed with PGP or S/MIME; open it in a run step first")
	case strings.HasSuffix(part.kind, "-signature"):
		return nil
	case part.kind == "multipart/alternative" && len(part.parts) > 0:
		return r.readRichest(f, part.parts, embedded)
	case strings.HasPrefix(part.kind, "multipart/"):
		for _, child := range part.parts {
			if err := r.readPart(f, child, part.kind == "multipart/related"); err != nil {
				return err
			}
		}
		return nil
	case embedded && formatOf(TypeOf(part.File)) == picture:
		return r.skipIfUnreadable(f, r.readPicture(part.File, true))
	case !part.attached && strings.HasPrefix(part.kind, "text/"):
		return r.readBody(File{Name: f.Name, MediaType: part.MediaType, Content: bytes.TrimSpace(part.Content)}, part.kind)
	}
	return r.readAttachment(f, part)
}

// readRichest adds the last form of a body that says anything. The plain one is often a stub that says to read the other.
func (r *reader) readRichest(f File, forms []*mailPart, embedded bool) error {
	before := r.text.Len()
	for i, form := range slices.Backward(forms) {
		isBody := form.kind == typeHTML || form.kind == typeText || len(form.parts) > 0
		if !isBody && i > 0 {
			continue
		}
		if err := r.readPart(f, form, embedded); err != nil || r.text.Len() > before {
			return err
		}
	}
	return nil
}

func (r *reader) readBody(body File, kind string) error {
	if kind == typeHTML {
		return r.readLetter(body)
	}
	text, err := r.decode(body)
	if err != nil {
		return err
	}
	return r.write(body, strings.ReplaceAll(text, "\r\n", "\n"))
}

// readAttachment names an attachment of a kind that cannot be read, and goes on. Any other fault of it is the mail's.
func (r *reader) readAttachment(f File, part *mailPart) error {
	part.Name = cmp.Or(part.Name, "unnamed "+part.kind)
	if err := r.write(f, "[Attachment: "+part.Name+"]"); err != nil {
		return err
	}
	err := r.read(part.File)
	fault, ofTheFile := errors.AsType[*Error](err)
	switch {
	case !ofTheFile:
		return err
	case fault.Reason == Unsupported:
		return r.skipIfUnreadable(f, err)
	}
	return f.errorf(fault.Reason, "has an attachment that cannot be read: %v", fault)
}

// skipIfUnreadable tells both the model and the user of a part that the mail goes without.
func (r *reader) skipIfUnreadable(f File, err error) error {
	fault, ofTheFile := errors.AsType[*Error](err)
	if !ofTheFile {
		return err
	}
	r.warnf("a part of %s was not read: %v", f.subject(), fault)
	return r.write(f, unreadNote)
}
