package history

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"leather/internal/base/textx"
)

const extension = ".jsonl"

var unsafeInName = regexp.MustCompile(`[/\\:*?"<>|]`)

// persist rotates before it appends, so that the newest record is always in the plain file.
func (r *Recorder) persist(rec Record) error {
	line, err := json.Marshal(rec)
	if err != nil {
		return err
	}
	r.writing.Lock()
	defer r.writing.Unlock()
	if err := os.MkdirAll(r.opts.Dir, 0o700); err != nil {
		return err
	}
	stem := filepath.Join(r.opts.Dir, unsafeInName.ReplaceAllString(rec.Agent, "-"))
	var rotateErr error
	if info, err := os.Stat(stem + extension); err == nil && r.opts.MaxBytes > 0 && info.Size() >= r.opts.MaxBytes {
		rotateErr = rotate(stem)
	}
	file, err := os.OpenFile(stem+extension, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	_, writeErr := file.Write(append(line, '\n'))
	closeErr := file.Close()
	return errors.Join(rotateErr, writeErr, closeErr)
}

// rotate compresses a job's file. Within one second it takes the next free second's name.
func rotate(stem string) error {
	plain, err := os.Open(stem + extension)
	if err != nil {
		return err
	}
	defer plain.Close()
	var packed *os.File
	for at := time.Now().UTC(); packed == nil; at = at.Add(time.Second) {
		name := stem + "-" + at.Format("20060102T150405") + extension + ".gz"
		packed, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	if err := compress(packed, plain); err != nil {
		removeErr := os.Remove(packed.Name())
		return errors.Join(err, removeErr)
	}
	return os.Remove(plain.Name())
}

// compress writes from to a file as gzip, syncs the file and closes it.
func compress(to *os.File, from io.Reader) error {
	defer to.Close()
	zip := gzip.NewWriter(to)
	if _, err := io.Copy(zip, from); err != nil {
		return err
	}
	if err := zip.Close(); err != nil {
		return err
	}
	return to.Sync()
}

// Load returns the records of a directory's *.jsonl files, oldest first. A line that is none is logged and skipped.
func Load(dir string, warn func(msg string, args ...any)) (records []Record, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.IsDir() || !strings.HasSuffix(entry.Name(), extension) {
			continue
		}
		path := filepath.Join(dir, entry.Name())
		data, err := os.ReadFile(path)
		if err != nil {
			return nil, err
		}
		for i, line := range bytes.Split(textx.Decode(data), []byte("\n")) {
			var rec Record
			switch err := json.Unmarshal(line, &rec); {
			case err == nil && rec.Agent != "":
				records = append(records, rec)
			case len(bytes.TrimSpace(line)) > 0:
				warn("skipping what is not a run record", "place", fmt.Sprintf("%s:%d", path, i+1),
					"error", cmp.Or(err, errors.New("it has no agent_name")))
			}
		}
	}
	slices.SortStableFunc(records, func(a, b Record) int { return cmp.Compare(a.Time.Start, b.Time.Start) })
	return records, nil
}
