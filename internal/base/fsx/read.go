// Package fsx reads files and streams up to a limit on their size, and writes files atomically,
// so that a reader or a crash sees all of the new content or none of it.
package fsx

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
