package document

import (
	"archive/zip"
	"cmp"
	"encoding/xml"
	"errors"
	"io"
	"maps"
	"path"
	"slices"
	"strings"
)

// wordMedia adds the pictures of a DOCX to a document, each once.
type wordMedia struct {
	reader  *reader
	docx    File
	archive *zip.Reader
	// unpacked counts the bytes of text and pictures.
	unpacked uint64
	// part is the last one that has had a picture, and targets gives the files that its ids stand for.
	part    string
	targets map[string]string
	// shown has the pictures by their names in the archive.
	shown map[string]*wordPicture
}

type wordPicture struct {
	// label stands for it in the text, and index is its place among the document's images.
	label string
	index int
	// isPage says that it is as large as a scanned page.
	isPage bool
	// fault is why it cannot be read, or nil.
	fault error
}

// count holds the archive to its limit. The archive refuses to unpack more than it declares.
func (m *wordMedia) count(file *zip.File) error {
	m.unpacked += min(file.UncompressedSize64, maxUnpackedBytes+1)
	if m.unpacked > maxUnpackedBytes {
		return m.docx.errorf(TooLarge, "unpacks to more than the limit of %d MiB", maxUnpackedBytes>>20)
	}
	return nil
}

// unpack returns no content for a file that the archive lacks.
func (m *wordMedia) unpack(name string) ([]byte, error) {
	i := slices.IndexFunc(m.archive.File, func(file *zip.File) bool { return strings.EqualFold(file.Name, name) })
	if i < 0 {
		return nil, nil
	}
	if err := m.count(m.archive.File[i]); err != nil {
		return nil, err
	}
	content, err := m.archive.File[i].Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return io.ReadAll(content)
}

// readTargets reads what the ids of a part stand for.
func (m *wordMedia) readTargets(part string) error {
	m.part, m.targets = part, map[string]string{}
	content, err := m.unpack("word/_rels/" + path.Base(part) + ".rels")
	if err != nil || len(content) == 0 {
		return err
	}
	var list struct {
		Relationship []struct {
			ID     string `xml:"Id,attr"`
			Target string `xml:",attr"`
		}
	}
	err = xml.Unmarshal(content, &list)
	for _, r := range list.Relationship {
		name, fromTop := strings.CutPrefix(r.Target, "/")
		if !fromTop {
			name = path.Join("word", name)
		}
		m.targets[r.ID] = name
	}
	return err
}

// show is [wordText.picture].
func (m *wordMedia) show(part, id string, isPage bool) (string, error) {
	if part != m.part {
		if err := m.readTargets(part); err != nil {
			return "", err
		}
	}
	name := cmp.Or(m.targets[id], "a picture")
	if m.shown[name] == nil {
		picture, err := m.add(name)
		if err != nil {
			return "", err
		}
		m.shown[name] = picture
	}
	picture := m.shown[name]
	picture.isPage = picture.isPage || isPage
	return picture.label, nil
}

func (m *wordMedia) add(name string) (*wordPicture, error) {
	content, err := m.unpack(name)
	if err != nil {
		return nil, err
	}
	f := File{Name: path.Base(name), Content: content}
	unread := &wordPicture{label: "[Picture] " + unreadNote}
	if len(content) == 0 {
		unread.fault = errors.New(f.Name + " is only linked to")
		return unread, nil
	}
	decoded, err := decodePicture(f)
	if err != nil {
		unread.fault = err
		if formatOf(TypeOf(f)) != picture {
			unread.fault = errors.New(f.Name + " is in a format that leather cannot show")
		}
		return unread, nil
	}
	index := len(m.reader.doc.Images)
	label, err := m.reader.keepImage(m.docx, "in "+cmp.Or(m.docx.Name, "the DOCX"), decoded, true)
	return &wordPicture{label: label, index: index}, err
}

// judge decides which pictures the document cannot go without: a scanned page, and all of them if it has no words.
// The others are like those in the body of a mail, where a logo must not stop a model that cannot see.
func (m *wordMedia) judge(hasWords bool) error {
	for _, name := range slices.Sorted(maps.Keys(m.shown)) {
		picture := m.shown[name]
		needed := picture.isPage || !hasWords
		switch {
		case picture.fault == nil:
			m.reader.doc.Images[picture.index].Optional = !needed
		case needed:
			return m.docx.errorf(Unsupported, "is a DOCX with a page that cannot be read, as %v; save it as a PDF in a run step first",
				picture.fault)
		default:
			m.reader.warnf("a part of %s was not read: %v", m.docx.subject(), picture.fault)
		}
	}
	return nil
}
