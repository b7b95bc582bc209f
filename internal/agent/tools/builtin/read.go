package builtin

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"leather/internal/agent/document"
	"leather/internal/agent/tools"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

const (
	maxEntries   = 300
	maxDepth     = 3
	maxReadBytes = 512 << 10
)

// fileTools list, read and write files.
type fileTools struct {
	guard    *guard
	scrubber *secret.Resolver
	// writing keeps one run's change from undoing another's. It is shared with [programTools].
	writing *sync.Mutex
}

func (ft *fileTools) list() []tools.Builtin {
	file := required("path", "The file, relative to the work directory.")
	content := required("content", "The text.")
	return []tools.Builtin{
		define(tools.Builtin{Name: "list_files", Idempotent: true,
			Description: "List the files under a directory, three levels deep. Directories end in /."},
			ft.listFiles, optional("path", "string", "The directory. Default: the work directory.")),
		define(tools.Builtin{Name: "read_file", Idempotent: true,
			Description: "Read a text file, a PDF, a DOCX, a mail or a picture. Each line comes after its number and a tab."},
			ft.readFile, file,
			optional("start_line", "integer", "The first line, counted from 1."), optional("end_line", "integer", "The last line.")),
		define(tools.Builtin{Name: "write_file", Idempotent: true, Risk: riskOf(ft.writerRisk(os.O_TRUNC)),
			Description: "Create or replace a file, and the directories above it."},
			ft.writer(os.O_TRUNC, "wrote"), file, content),
		define(tools.Builtin{Name: "append_file", Risk: riskOf(ft.writerRisk(os.O_APPEND)),
			Description: "Add text to the end of a file, creating it if need be."},
			ft.writer(os.O_APPEND, "appended"), file, content),
		define(tools.Builtin{Name: "edit_file", Risk: riskOf(ft.editRisk),
			Description: "Replace text that occurs exactly once in a file."},
			ft.editFile, file, required("old_str", "The exact text, without line numbers."), required("new_str", "What replaces it.")),
	}
}

type listArgs struct {
	Path string `json:"path"`
}

// listFiles goes level by level, so that one large directory cannot crowd out its neighbours.
func (ft *fileTools) listFiles(ctx context.Context, args listArgs) (string, error) {
	p, err := locate(ctx, args.Path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	secrets, err := ft.guard.secrets(ctx)
	if err != nil {
		return "", err
	}
	var found []string
	for queue := []string{""}; len(queue) > 0 && len(found) <= maxEntries; queue = queue[1:] {
		entries, err := p.entries(queue[0])
		if secrets.isOwn(resolved(path.Join(p.path, queue[0]))) {
			entries = nil
			err = p.explain(errSecret)
		}
		if err != nil && queue[0] == "" {
			return "", err
		} else if err != nil {
			found[slices.Index(found, queue[0])] += " (cannot be read)"
		}
		for _, entry := range entries {
			name := queue[0] + entry.Name()
			if entry.IsDir() {
				if strings.HasPrefix(entry.Name(), ".") {
					continue
				}
				name += "/"
				if strings.Count(name, "/") < maxDepth {
					queue = append(queue, name)
				}
			}
			found = append(found, name)
		}
	}
	var note string
	if len(found) > maxEntries {
		found = found[:maxEntries]
		note = fmt.Sprintf("\n[cut at %d entries; list a directory further down]", maxEntries)
	}
	slices.Sort(found)
	if dir := path.Clean(args.Path); dir != "." {
		for i := range found {
			found[i] = strings.TrimSuffix(dir, "/") + "/" + found[i]
		}
	}
	return cmp.Or(strings.Join(found, "\n"), "[no files]") + note, nil
}

func (p *location) entries(beneath string) ([]fs.DirEntry, error) {
	dir, err := p.dir(beneath)
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.ReadDir(-1)
	slices.SortFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(a.Name(), b.Name()) })
	return entries, err
}

type readArgs struct {
	Path  string      `json:"path"`
	Start json.Number `json:"start_line"`
	End   json.Number `json:"end_line"`
}

func (ft *fileTools) readFile(ctx context.Context, args readArgs) (string, error) {
	first, firstErr := parseCount("start_line", args.Start, math.MaxInt32)
	last, lastErr := parseCount("end_line", args.End, math.MaxInt32)
	if err := errors.Join(firstErr, lastErr); err != nil {
		return "", err
	}
	first = max(first, 1)
	last = cmp.Or(last, math.MaxInt32)
	if last < first {
		return "", fmt.Errorf("end_line %d is before start_line %d", last, first)
	}
	p, err := locate(ctx, args.Path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	// A program's changes must not land between the check and the opening.
	ft.writing.Lock()
	f, err := ft.openChecked(ctx, p, os.O_RDONLY)
	ft.writing.Unlock()
	if err != nil {
		return "", err
	}
	defer f.Close()
	ft.guard.withheld() // only so that their values are scrubbed
	content, d, err := readable(ctx, f)
	if err != nil {
		return "", p.explain(err)
	}
	lines := bufio.NewScanner(content)
	lines.Buffer(nil, maxReadBytes+len("\r\n"))
	text, err := ft.numbered(ctx, lines, first, last)
	if err != nil {
		return "", p.explain(err)
	}
	showImagesIn(ctx, text, d)
	return tools.WithWarnings(text, d), nil
}

// readable returns the text of a file, and its document. A web page stays as it is written, so that it can be edited.
func readable(ctx context.Context, f *os.File) (io.Reader, *document.Document, error) {
	content, err := io.ReadAll(io.LimitReader(f, document.MaxBytes+1))
	if err != nil {
		return nil, nil, err
	}
	file := document.File{Name: filepath.Base(f.Name()), Content: content}
	if !document.NeedsWhole(file) {
		if len(content) > document.MaxBytes {
			// A log of any size can be read in parts.
			return textx.NewReader(io.MultiReader(bytes.NewReader(content), f)), new(document.Document), nil
		}
		file.MediaType = "text/plain"
	}
	d, err := document.Convert(ctx, file)
	if err != nil {
		return nil, nil, err
	}
	return strings.NewReader(d.Text), d, nil
}

// openChecked opens a file, unless it holds secrets.
func (ft *fileTools) openChecked(ctx context.Context, p *location, flag int) (*os.File, error) {
	if err := ft.guard.checkRead(ctx, p.path); err != nil {
		return nil, p.explain(err)
	}
	return p.file(flag)
}

var errBinary = errors.New("not a text file")

// numbered returns the lines from first to last, each after its number.
func (ft *fileTools) numbered(ctx context.Context, lines *bufio.Scanner, first, last int) (string, error) {
	var chosen []string
	n, size := 0, 0
	for n < last && ctx.Err() == nil && lines.Scan() {
		n++
		if bytes.IndexByte(lines.Bytes(), 0) >= 0 {
			return "", errBinary
		} else if n < first {
			continue
		}
		size += len(lines.Bytes())
		if size+len(chosen) > maxReadBytes {
			return "", fmt.Errorf("over the limit of %d KiB at line %d; read it in parts with start_line and end_line",
				maxReadBytes>>10, n)
		}
		chosen = append(chosen, lines.Text())
	}
	if err := ctx.Err(); err != nil {
		return "", err
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return "", fmt.Errorf("line %d is over the limit of %d KiB", n+1, maxReadBytes>>10)
	case err != nil:
		return "", err
	case n == 0:
		return "[the file is empty]", nil
	case n < first:
		return "", fmt.Errorf("start_line %d is past the last line, %d", first, n)
	}
	// Numbers would keep a secret of several lines from being recognised.
	var text strings.Builder
	for i, line := range strings.Split(ft.scrubber.Scrub(strings.Join(chosen, "\n")), "\n") {
		fmt.Fprintf(&text, "%d\t%s\n", first+i, line)
	}
	return text.String(), nil
}
