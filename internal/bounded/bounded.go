// Package bounded reads input up to a limit, and names the limit in its refusal.
// docs/limits.md lists them all.
package bounded

import (
	"fmt"
	"io"
	"os"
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
	Full func()
	kept []byte
}

// Write implements io.Writer, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	n := min(len(p), b.Limit-len(b.kept))
	if b.kept = append(b.kept, p[:n]...); n < len(p) && b.Full != nil {
		b.Full()
	}
	return len(p), nil
}

// String returns what was kept.
func (b *Buffer) String() string { return string(b.kept) }
