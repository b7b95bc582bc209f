package builtin

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"leather/internal/agent/tools"
)

const maxEditBytes = 16 << 20

type writeArgs struct {
	Path    string `json:"path"`
	Content string `json:"content"`
}

// riskOf makes a [tools.Builtin.Risk] of a function. A call that fails here will be refused, so it carries no risk.
func riskOf[T any](risk func(context.Context, T) (string, error)) func(context.Context, json.RawMessage) string {
	return func(ctx context.Context, raw json.RawMessage) string {
		var args T
		if err := json.Unmarshal(raw, &args); err != nil {
			return ""
		}
		why, _ := risk(ctx, args)
		return why
	}
}

// checkApproved asks for a call's risk again as it is made, because the files may have changed since it was let through.
func checkApproved[T any](ctx context.Context, risk func(context.Context, T) (string, error), args T) error {
	why, err := risk(ctx, args)
	if why != "" && !tools.IsApproved(ctx) {
		return fmt.Errorf("this call needs approval (%s)", why)
	}
	return err
}

func (ft *fileTools) writerRisk(flag int) func(context.Context, writeArgs) (string, error) {
	return func(ctx context.Context, args writeArgs) (string, error) {
		return ft.guard.writeRisk(ctx, args.Path, func(old []byte) []byte {
			if flag == os.O_TRUNC {
				old = nil
			}
			added, _ := encodingOf(old).NewEncoder().Bytes([]byte(args.Content)) // The write would fail alike.
			return append(old, added...)
		})
	}
}

// writer returns write_file or append_file.
func (ft *fileTools) writer(flag int, did string) func(context.Context, writeArgs) (string, error) {
	return func(ctx context.Context, args writeArgs) (string, error) {
		p, err := locate(ctx, args.Path)
		if err != nil {
			return "", err
		}
		defer p.Close()
		ft.writing.Lock()
		defer ft.writing.Unlock()
		if err := checkApproved(ctx, ft.writerRisk(flag), args); err != nil {
			return "", err
		}
		if err := p.MkdirAll(filepath.Dir(p.name), 0o777); err != nil {
			return "", p.explain(err)
		}
		f, err := p.file(os.O_RDWR | os.O_CREATE | flag)
		if err != nil {
			return "", err
		}
		defer f.Close()
		if err := add(f, args.Content); err != nil {
			return "", p.explain(err)
		}
		if err := f.Close(); err != nil {
			return "", p.explain(err)
		}
		return fmt.Sprintf("%s %d bytes to %s", did, len(args.Content), args.Path), nil
	}
}

// add writes text in the encoding of what the file holds already.
func add(f *os.File, text string) error {
	mark := make([]byte, 2)
	_, _ = f.ReadAt(mark, 0) // A shorter file has none.
	text, err := encodingOf(mark).NewEncoder().String(text)
	if err == nil {
		_, err = f.WriteString(text)
	}
	return err
}

type editArgs struct {
	Path string `json:"path"`
	Old  string `json:"old_str"`
	New  string `json:"new_str"`
}

func (ft *fileTools) editRisk(ctx context.Context, args editArgs) (string, error) {
	// Whether old_str matches would tell what a secret file holds, so no approval lets one be edited.
	if err := ft.guard.checkRead(ctx, absolute(tools.WorkspaceOf(ctx).Dir, args.Path)); err != nil {
		return "", fmt.Errorf("%s: %w", args.Path, err)
	}
	return ft.guard.writeRisk(ctx, args.Path, func(old []byte) []byte {
		data, _ := edited(old, args) // The edit would fail alike.
		return data
	})
}

// editFile writes in place, which keeps the file's mode, owner and links.
func (ft *fileTools) editFile(ctx context.Context, args editArgs) (string, error) {
	p, err := locate(ctx, args.Path)
	if err != nil {
		return "", err
	}
	defer p.Close()
	ft.writing.Lock()
	defer ft.writing.Unlock()
	if err := checkApproved(ctx, ft.editRisk, args); err != nil {
		return "", err
	}
	f, err := ft.openChecked(ctx, p, os.O_RDWR)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if err := rewrite(f, args); err != nil {
		return "", p.explain(err)
	}
	if err := f.Close(); err != nil {
		return "", p.explain(err)
	}
	return "edited " + args.Path, nil
}

func rewrite(f *os.File, args editArgs) error {
	data, err := io.ReadAll(io.LimitReader(f, maxEditBytes+1))
	if err != nil {
		return err
	} else if len(data) > maxEditBytes {
		return fmt.Errorf("over the limit of %d MiB", maxEditBytes>>20)
	}
	data, err = edited(data, args)
	if err != nil {
		return err
	}
	if _, err := f.WriteAt(data, 0); err != nil {
		return err
	}
	return f.Truncate(int64(len(data)))
}

func edited(data []byte, args editArgs) ([]byte, error) {
	coding := encodingOf(data)
	text, err := coding.NewDecoder().String(string(data))
	if err != nil {
		return nil, err
	}
	text, err = replaceOnce(text, args.Old, args.New)
	if err != nil {
		return nil, err
	}
	return coding.NewEncoder().Bytes([]byte(text))
}

// encodingOf returns the encoding in which an edited file is written back. The byte order mark stays part of the text.
func encodingOf(data []byte) encoding.Encoding {
	switch {
	case bytes.HasPrefix(data, []byte("\xff\xfe")):
		return unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM)
	case bytes.HasPrefix(data, []byte("\xfe\xff")):
		return unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM)
	}
	return encoding.Nop
}

var toCRLF = strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n")

func replaceOnce(text, old, with string) (string, error) {
	// read_file shows no carriage returns, so a model sends none.
	if crlf := strings.Count(text, "\r\n"); crlf > 0 && (crlf == strings.Count(text, "\n") || !strings.Contains(text, old)) {
		old = toCRLF.Replace(old)
		with = toCRLF.Replace(with)
	}
	switch at := strings.Index(text, old); {
	case old == "":
		return "", errors.New("old_str is empty")
	case at < 0:
		return "", errors.New("old_str is not in the file; it must match exactly, white space included")
	case at != strings.LastIndex(text, old):
		return "", fmt.Errorf("old_str occurs %d times; give more of the text around it", max(2, strings.Count(text, old)))
	}
	return strings.Replace(text, old, with, 1), nil
}
