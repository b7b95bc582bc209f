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
	_, err = file.Write(append(line, '\n'))
	return errors.Join(rotateErr, err, file.Close())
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
		if packed, err = os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
	}
	zip := gzip.NewWriter(packed)
	_, err = io.Copy(zip, plain)
	if err = errors.Join(err, zip.Close(), packed.Sync(), packed.Close()); err != nil {
		return errors.Join(err, os.Remove(packed.Name()))
	}
	return os.Remove(plain.Name())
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
		for i, line := range bytes.Split(bytes.TrimPrefix(data, []byte("\ufeff")), []byte("\n")) {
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
