// Package bounded keeps input within a limit: it refuses it by naming the limit,
// or keeps only its start. docs/limits.md lists the limits.
package bounded

import (
	"fmt"
	"io"
	"os"
	"strings"
)

// Read returns all of r, or an error that starts with name if it has more than mib MiB.
func Read(r io.Reader, name string, mib int) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, int64(mib)<<20+1))
	if len(data) > mib<<20 {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB", name, mib)
	}
	return data, err
}

// ReadFile is [Read] for the file at path.
func ReadFile(path string, mib int) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return Read(f, path, mib)
}

// Buffer keeps the first Limit bytes of what a program prints, and drops the rest.
type Buffer struct {
	Limit int
	// Full, if set, is called for each write that does not fit.
	Full    func()
	kept    []byte
	dropped bool
}

// Write implements io.Writer, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	n := min(len(p), b.Limit-len(b.kept))
	b.kept, b.dropped = append(b.kept, p[:n]...), b.dropped || n < len(p)
	if n < len(p) && b.Full != nil {
		b.Full()
	}
	return len(p), nil
}

// String returns what was kept.
func (b *Buffer) String() string { return string(b.kept) }

// Dropped reports whether anything was left out.
func (b *Buffer) Dropped() bool { return b.dropped }

// Head returns at most n bytes from the start of text, as valid UTF-8.
func Head(text string, n int) string { return strings.ToValidUTF8(text[:min(len(text), n)], "") }

// Excerpt returns text or, if it is longer than n bytes, its [Head] and an ellipsis.
func Excerpt(text string, n int) string {
	if len(text) <= n {
		return text
	}
	return Head(text, n) + "…"
}
