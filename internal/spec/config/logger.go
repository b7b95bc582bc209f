package config

import (
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
)

// Logger logs to stderr and appends to log_file; with pretty, only the latter.
// scrub, if not nil, sees every message and value before it is quoted. The
// closer closes the file.
func (s *Settings) Logger(stderr io.Writer, pretty bool, scrub func(string) string) (*slog.Logger, io.Closer, error) {
	var level slog.Level
	if err := level.UnmarshalText([]byte(s.LogLevel)); err != nil {
		return nil, nil, fmt.Errorf("log_level: %w", err)
	}
	options := &slog.HandlerOptions{Level: level}
	if scrub != nil {
		options.ReplaceAttr = scrubAttr(scrub)
	}
	var handlers []slog.Handler
	add := func(w io.Writer) {
		if s.LogFormat == "json" {
			handlers = append(handlers, slog.NewJSONHandler(w, options))
		} else {
			handlers = append(handlers, slog.NewTextHandler(w, options))
		}
	}
	if !pretty {
		add(stderr)
	}
	var closer io.Closer = io.NopCloser(nil)
	if s.LogFile != "" {
		if err := os.MkdirAll(filepath.Dir(s.LogFile), 0o700); err != nil {
			return nil, nil, fmt.Errorf("log_file: %w", err)
		}
		file, err := os.OpenFile(s.LogFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
		if err != nil {
			return nil, nil, fmt.Errorf("log_file: %w", err)
		}
		add(file)
		closer = file
	}
	return slog.New(slog.NewMultiHandler(handlers...)).With("component", "leather"), closer, nil
}

func scrubAttr(scrub func(string) string) func([]string, slog.Attr) slog.Attr {
	return func(_ []string, a slog.Attr) slog.Attr {
		if kind := a.Value.Kind(); kind != slog.KindString && kind != slog.KindAny {
			return a
		}
		text := a.Value.String()
		if raw, ok := a.Value.Any().([]byte); ok {
			text = string(raw)
		}
		if clean := scrub(text); clean != text {
			a.Value = slog.StringValue(clean)
		}
		return a
	}
}
