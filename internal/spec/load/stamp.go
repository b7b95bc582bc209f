package load

import (
	"crypto/sha256"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"golang.org/x/sys/unix"

	"leather/internal/spec/load/node"
)

// stamp tells whether a file has changed since it was read.
type stamp struct {
	stat stat
	// settled is false if the file was so new that another write could fall in
	// the same tick of the file system's clock, and leave stat as it is.
	settled bool
	sum     [sha256.Size]byte
}

type stat struct {
	inode             uint64
	size              int64
	modified, changed unix.Timespec
}

// refresh updates s, and returns the content of the file at path if it is new.
func (s *stamp) refresh(path string) (data []byte, changed bool, err error) {
	var st unix.Stat_t
	if err := unix.Stat(path, &st); err != nil {
		*s = stamp{}
		return nil, false, err
	}
	now := stat{inode: st.Ino, size: st.Size, modified: st.Mtim, changed: st.Ctim}
	if s.settled && s.stat == now {
		return nil, false, nil
	}
	tick := 50 * time.Millisecond
	if st.Ctim.Nsec == 0 {
		tick = 2 * time.Second
	}
	settled := time.Since(time.Unix(st.Ctim.Unix())) > tick
	data, err = readFile(path)
	if err != nil {
		*s = stamp{}
		return nil, false, err
	}
	sum := sha256.Sum256(data)
	changed = sum != s.sum
	*s = stamp{stat: now, settled: settled, sum: sum}
	return data, changed, nil
}

func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return readAll(f)
}

// readAll stops one byte past the limit, which is enough for a refusal.
func readAll(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, node.MaxBytes+1)) }

func readProblem(path string, err error) Problem {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		err = cause.Err
	}
	return Problem{File: path, Message: "cannot be read: " + err.Error()}
}
