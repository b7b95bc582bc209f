package poll

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"leather/internal/agent/document"
	"leather/internal/base/fsx"
)

// maxFileBytes is the largest dropped file or message.
const maxFileBytes = 50 << 20

// ErrChanged is returned for a file that was removed or written to after it settled. Look at the folder again soon.
var ErrChanged = errors.New("the file changed after it had settled")

// File is one version of a dropped file.
type File struct {
	Path string
	// Name is its path inside the drop folder.
	Name string
	// Key is made of the name, the size and the modification time.
	Key string
}

func (f File) keyOf(info fs.FileInfo) string {
	return fmt.Sprintf("%s/%d/%d", f.Name, info.Size(), info.ModTime().UnixNano())
}

// Item reads the file, up to 50 MiB. The encoding is that of its text, and may be empty.
func (f File) Item(encoding string) (Item, error) {
	content, err := f.read()
	if err != nil {
		return Item{}, err
	}
	subdir, name := path.Split(f.Name)
	mediaType, err := typeOf(document.File{Name: name, Content: content}, encoding)
	if err != nil {
		return Item{}, err
	}
	details := map[string]string{"name": name, "path": f.Path, "folder": strings.TrimSuffix(subdir, "/")}
	fingerprint := fmt.Sprintf("%s%x", fingerprintPrefix, sha256.Sum256(content))
	return Item{Key: f.Key, Content: content, Name: name, MediaType: mediaType, Details: details, fingerprint: fingerprint}, nil
}

// typeOf returns a file's media type. That of a text has the encoding as its charset, unless it is plainly UTF-8.
func typeOf(file document.File, encoding string) (_ string, err error) {
	if encoding == "" || isPlainlyUTF8(file.Content) {
		return document.TypeOf(file), nil
	}
	file.MediaType, err = document.WithEncoding("", encoding)
	if err != nil {
		return "", err
	}
	mediaType := document.TypeOf(file)
	if !document.IsPlainText(file) && mediaType != "text/html" {
		return mediaType, nil
	}
	return document.WithEncoding(mediaType, encoding)
}

// isPlainlyUTF8 asks for more than ASCII, which is valid in most encodings. Others are seldom valid UTF-8 by chance.
func isPlainlyUTF8(content []byte) bool {
	return utf8.Valid(content) && utf8.RuneCount(content) < len(content)
}

func (f File) read() ([]byte, error) {
	file, err := os.Open(f.Path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, ErrChanged
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", f.Path, maxFileBytes>>20)
	}
	content := make([]byte, info.Size())
	_, readErr := io.ReadFull(file, content)
	info, statErr := file.Stat()
	if statErr == nil && f.keyOf(info) != f.Key {
		return nil, ErrChanged
	}
	if err := errors.Join(readErr, statErr); err != nil {
		return nil, err
	}
	return content, nil
}

// MoveTo moves this version of the file into a directory, under the path that it has in the drop folder.
// If another version has taken its place, that stays.
func (f File) MoveTo(dir string) error {
	if !f.isThere() {
		return ErrChanged
	}
	_, err := fsx.Move(f.Path, filepath.Join(dir, f.Name))
	// Another node that shares the folder may have been quicker.
	if err != nil && f.isThere() {
		return fmt.Errorf("%s is queued, but cannot be moved aside: %w", f.Path, err)
	}
	return nil
}

func (f File) isThere() bool {
	info, err := os.Lstat(f.Path)
	return err == nil && f.keyOf(info) == f.Key
}
