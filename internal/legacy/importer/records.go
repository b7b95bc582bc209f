package importer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"leather/api"
	"leather/internal/base/textx"
	"leather/internal/legacy/artifactfile"
	"leather/internal/work/outbox"
	"leather/store"
)

// Hide is a hide's metadata as classic leather's files and routes show it.
type Hide struct {
	ID        string            `json:"id"`
	Kind      string            `json:"kind"`
	Source    string            `json:"source"`
	SizeBytes int64             `json:"size_bytes"`
	CreatedAt int64             `json:"created_at"`
	Metadata  map[string]string `json:"metadata,omitempty"`
}

// ClassicHide converts a hide.
func ClassicHide(h *api.Hide) Hide {
	return Hide{h.Name, h.HideKind, h.Source, h.SizeBytes, h.CreationTimestamp.Unix(), h.Details}
}

// recordFiles is how one sort of record lies on disk.
type recordFiles struct {
	// scope holds the ids that are not to be imported, even after retention has removed their records.
	scope, pattern string
	idOf           func(path string) string
	read           func(id, path string) (record, error)
}

// record is one that is ready to be stored.
type record struct {
	store.ImportedRecord
	size int
}

var (
	hideFiles = recordFiles{"hide files", "meta.json",
		func(path string) string { return filepath.Base(filepath.Dir(path)) }, readHide}
	artifactFiles = recordFiles{outbox.ArtifactFiles, "*.json",
		func(path string) string { return strings.TrimSuffix(filepath.Base(path), ".json") }, readArtifact}
)

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(textx.Decode(data), into)
}

// hideGrace keeps old hides from expiring as soon as they are imported.
const hideGrace = 30 * 24 * time.Hour

func readHide(id, path string) (record, error) {
	var meta Hide
	if err := readJSON(path, &meta); err != nil {
		return record{}, err
	}
	content, err := os.ReadFile(filepath.Join(filepath.Dir(path), "content"))
	if err != nil {
		return record{}, err
	}
	hide := api.Hide{Header: api.NewHeader(api.KindHide, id), HideKind: meta.Kind, Source: meta.Source, Details: meta.Metadata}
	hide.CreationTimestamp = moment(meta.CreatedAt)
	return record{store.ImportedRecord{Hide: &hide, Content: store.NewBlob(content), Grace: hideGrace}, len(content)}, nil
}

func readArtifact(id, path string) (record, error) {
	var c artifactfile.Artifact
	if err := readJSON(path, &c); err != nil {
		return record{}, err
	}
	if c.ID != id {
		return record{}, errors.New("its id is not the file's name")
	}
	a := api.Artifact{Header: api.NewHeader(api.KindArtifact, id), Curing: cmp.Or(c.Curing, filepath.Base(filepath.Dir(path))),
		Agent: c.Agent, Queue: c.Queue, HideKind: c.HideKind}
	a.CreationTimestamp = moment(c.CreatedAt)
	if c.HideID != "" {
		a.Hides = []string{c.HideID}
	}
	return record{store.ImportedRecord{Artifact: &a, Content: store.NewBlob([]byte(c.Content))}, len(c.Content)}, nil
}

// A transaction takes this many records or bytes, so that memory stays bounded.
const (
	batchRecords = 500
	batchBytes   = 16 << 20
)

func (im *importer) records(ctx context.Context, files recordFiles, dir string, count *int) error {
	if dir == "" {
		return nil
	}
	if _, done, err := im.store.Read(ctx).Seen(files.scope, dir); done && !im.again || err != nil {
		return err
	}
	// Both sorts lie exactly one directory down. Whatever else is there is the user's.
	names := slices.DeleteFunc(im.find(dir, files.pattern), func(name string) bool { return strings.Count(name, "/") != 1 })
	if len(names) == 0 {
		return nil
	}
	paths, err := im.unseen(ctx, files, dir, names)
	if err != nil {
		return err
	}
	for len(paths) > 0 {
		var batch []store.ImportedRecord
		batch, paths = im.readBatch(files, paths)
		imported, err := im.store.ImportRecords(ctx, files.scope, batch)
		if err != nil {
			return err
		}
		*count += imported
	}
	return im.store.MarkImported(ctx, files.scope, dir)
}

// readBatch reads files until they fill one commit, and returns the paths that are left.
func (im *importer) readBatch(files recordFiles, paths []string) (batch []store.ImportedRecord, rest []string) {
	size := 0
	for i, path := range paths {
		if len(batch) == batchRecords || size >= batchBytes {
			return batch, paths[i:]
		}
		rec, err := files.read(files.idOf(path), path)
		if err != nil {
			im.skip(path, err)
			continue
		}
		batch = append(batch, rec.ImportedRecord)
		size += rec.size
	}
	return batch, nil
}

// unseen returns the files still to be imported, oldest first, as the store lists records in the order of their arrival.
func (im *importer) unseen(ctx context.Context, files recordFiles, dir string, names []string) (paths []string, err error) {
	created := map[string]int64{}
	for _, name := range names {
		path := filepath.Join(dir, name)
		_, seen, err := im.store.Read(ctx).Seen(files.scope, files.idOf(path))
		if err != nil {
			return nil, err
		}
		if seen {
			continue
		}
		var stamp struct {
			CreatedAt int64 `json:"created_at"`
		}
		_ = readJSON(path, &stamp) // reading the whole record reports the fault
		paths = append(paths, path)
		created[path] = stamp.CreatedAt
	}
	slices.SortStableFunc(paths, func(a, b string) int { return cmp.Compare(created[a], created[b]) })
	return paths, nil
}
