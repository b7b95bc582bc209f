// Package output is how commands print: the standard streams, tables and outlines.
package output

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"golang.org/x/term"
	"sigs.k8s.io/yaml"

	"leather/internal/base/textx"
	"leather/internal/cli/console"
)

// Streams are a command's standard streams.
type Streams struct {
	In io.Reader
	// Out and ErrOut spell out control characters. Text from users and models goes through them.
	Out, ErrOut io.Writer
	// RawOut and RawErr are the process's own, for logs and for bytes that must pass unchanged.
	RawOut, RawErr io.Writer
	// Progress is on stderr, below what Out and ErrOut take. It is nil unless that is a terminal which can show it.
	Progress *console.Progress
}

// NewStreams returns the streams of a command that was called with args.
func NewStreams(stdin io.Reader, stdout, stderr io.Writer, args []string) *Streams {
	progress := console.NewProgress(stderr)
	out, errOut := plainWriter{progress.Above(stdout)}, plainWriter{hidePasswords(progress.Above(stderr), args)}
	return &Streams{In: stdin, Out: out, ErrOut: errOut, RawOut: stdout, RawErr: stderr, Progress: progress}
}

// plainWriter applies [console.Plain] to each write, which must hold whole characters.
type plainWriter struct{ w io.Writer }

func (p plainWriter) Write(data []byte) (int, error) {
	if _, err := io.WriteString(p.w, console.Plain(string(data))); err != nil {
		return 0, err
	}
	return len(data), nil
}

// Warn prints each warning on a line of stderr.
func (s *Streams) Warn(warnings ...string) {
	for _, warning := range warnings {
		fmt.Fprintln(s.ErrOut, "warning:", warning)
	}
}

// Warnf prints one formatted warning.
func (s *Streams) Warnf(format string, args ...any) { s.Warn(fmt.Sprintf(format, args...)) }

// PrintJSONLine prints v as JSON on one line.
func (s *Streams) PrintJSONLine(v any) error {
	data, err := textx.MarshalJSON(v)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(s.Out, "%s\n", data)
	return err
}

// Encode prints v as YAML if format is "yaml", and else as indented JSON.
func (s *Streams) Encode(format string, v any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	err := encoder.Encode(v)
	if err != nil {
		return err
	}
	data := []byte(console.Plain(text.String()))
	if format == "yaml" {
		data, err = yaml.JSONToYAML(data)
		if err != nil {
			return err
		}
	}
	_, err = s.RawOut.Write(data)
	return err
}

// PrintFitted prints whole lines: cut to the width of a terminal, and as they are to anything else.
func (s *Streams) PrintFitted(lines string) error {
	var fitted strings.Builder
	width := 0
	if IsTerminal(s.RawOut) {
		width = s.Columns()
	}
	for line := range strings.Lines(lines) {
		fitted.WriteString(console.Fit(strings.TrimSuffix(line, "\n"), width) + "\n")
	}
	_, err := io.WriteString(s.Out, fitted.String())
	return err
}

// Columns returns COLUMNS, or else the width of the terminal, or 0.
func (s *Streams) Columns() int {
	n, err := strconv.Atoi(os.Getenv("COLUMNS"))
	if file, ok := s.RawOut.(*os.File); ok && err != nil {
		n, _, _ = term.GetSize(int(file.Fd()))
	}
	return n
}

// PrintAnswer prints text and a line end. It leaves the bytes alone, unless they go to a terminal.
func (s *Streams) PrintAnswer(answer string) error {
	out := s.RawOut
	if IsTerminal(out) {
		out = s.Out
	}
	_, err := io.WriteString(out, strings.TrimSuffix(answer, "\n")+"\n")
	return err
}

// PrintMarkdown prints a model's text after a margin: rendered on a terminal, and as it is written to anything else.
func (s *Streams) PrintMarkdown(source, margin string) {
	screen := console.ScreenOf(s.RawOut)
	if screen == nil {
		fmt.Fprintln(s.Out, Indent(source, margin))
		return
	}
	columns, _ := screen.Size()
	fmt.Fprint(s.RawOut, console.Markdown{Columns: columns, Color: WantsColor()}.Render(source, margin))
}

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// IsDevice reports whether w is a character device: a terminal, or /dev/null.
func IsDevice(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// WantsColor reports whether the environment allows colour.
func WantsColor() bool {
	return os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "" && os.Getenv("TERM") != "dumb"
}
