package skill

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"leather/api"
	"leather/internal/agent/tools"
	"leather/internal/agent/tools/builtin"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

const (
	partBytes    = 24_000
	maxFileBytes = 4 << 20
	filesShown   = 40
)

func readTool(name string, builtins *builtin.Provider) tools.Builtin {
	return tools.Builtin{
		Name: name, Description: "Read a skill's instructions, or one of its bundled files.", Idempotent: true,
		Call: reader{builtins.CheckRead}.read,
		Schema: json.RawMessage(`{"type":"object","properties":{"name":{"type":"string"},` +
			`"file":{"type":"string","description":"A path inside the skill; leave out for the instructions"},` +
			`"offset":{"type":"integer"}},"required":["name"]}`),
	}
}

// reader is read_skill.
type reader struct {
	// check refuses the files that hold secrets.
	check func(ctx context.Context, path string) error
}

func (r reader) read(ctx context.Context, raw json.RawMessage) (string, error) {
	var args struct {
		Name, File string
		Offset     tools.Count
	}
	if err := decode(raw, &args); err != nil {
		return "", err
	}
	skills, notes := tools.LibraryOf(ctx).OnDemand()
	s, err := find(slices.Concat(skills, notes), args.Name)
	if err != nil {
		return "", err
	}
	if args.File != "" {
		text, err := readFile(s, args.File)
		if err == nil {
			err = r.check(ctx, path.Join(directory(s), args.File))
		}
		if err != nil {
			return "", fmt.Errorf("read %s of skill %s: %w", args.File, s.Name, err)
		}
		return part(text, int(args.Offset))
	}
	text, err := part(Text(s), int(args.Offset))
	if err != nil || args.Offset > 0 {
		return text, err
	}
	if files := Files(s); len(files) > 0 {
		text += "\n\nBundled files, which read_skill returns when given as file: " + strings.Join(files, ", ")
	}
	if len(s.Spec.Commands) > 0 {
		text += "\n\nCommands declared for execute_skill: " + strings.Join(s.Spec.Commands, ", ")
	}
	return text, nil
}

// Text returns what the model reads of a skill on demand.
func Text(s *api.Skill) string {
	if s.Spec.OnDemand() {
		return s.Spec.Instructions
	}
	return s.Spec.RoutingNotes
}

// part returns the text from a byte offset, and says how to go on if there is more.
func part(text string, offset int) (string, error) {
	if offset < 0 || offset > len(text) {
		return "", fmt.Errorf("offset %d is outside the text, which has %d bytes", offset, len(text))
	}
	end := offset + partBytes
	if end >= len(text) {
		return text[offset:], nil
	}
	for end > offset+1 && !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s\n[%d more bytes; call again with offset %d]", text[offset:end], len(text)-end, end), nil
}

func directory(s *api.Skill) string { return secret.Path(s.Origin.BaseDir, s.Spec.Directory) }

func openRoot(s *api.Skill) (*os.Root, error) {
	if s.Spec.Directory == "" {
		return nil, errors.New("the skill has no bundled files")
	}
	return os.OpenRoot(directory(s))
}

// hidden keeps a .env or a .git beside a SKILL.md from the model.
func hidden(name string) bool { return strings.HasPrefix(name, ".") && name != "." && name != ".." }

func readFile(s *api.Skill, name string) (string, error) {
	name = path.Clean(name)
	if slices.ContainsFunc(strings.Split(name, "/"), hidden) {
		return "", errors.New("a name that starts with a dot is no bundled file")
	}
	root, err := openRoot(s)
	if err != nil {
		return "", err
	}
	defer root.Close()
	// Without O_NONBLOCK, opening a pipe would wait for ever.
	f, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return "", cause.Err
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	switch info, err := f.Stat(); {
	case err != nil:
		return "", err
	case info.IsDir():
		return strings.Join(walk(root, name), "\n"), nil
	case !info.Mode().IsRegular():
		return "", errors.New("it is not a regular file")
	case info.Size() > maxFileBytes:
		return "", errors.New("it is larger than the limit of 4 MiB")
	}
	data, err := io.ReadAll(textx.NewReader(io.LimitReader(f, maxFileBytes)))
	if err == nil && bytes.IndexByte(data, 0) >= 0 {
		err = errors.New("it is not text")
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n"), err
}

// Files returns the paths of a skill's bundled files: the first 40, and then an ellipsis.
func Files(s *api.Skill) []string {
	root, err := openRoot(s)
	if err != nil {
		return nil
	}
	defer root.Close()
	return walk(root, ".")
}

func walk(root *os.Root, dir string) (files []string) {
	_ = fs.WalkDir(root.FS(), dir, func(name string, e fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fs.SkipDir // it is a directory, and asking for a file in it says why
		case e.IsDir() && (hidden(e.Name()) || e.Name() == "node_modules"):
			return fs.SkipDir
		case e.IsDir() || hidden(e.Name()) || strings.EqualFold(name, "SKILL.md"):
		case len(files) == filesShown:
			files = append(files, "…")
			return fs.SkipAll
		default:
			files = append(files, name)
		}
		return nil
	})
	return files
}
