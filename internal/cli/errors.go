package cli

import (
	"fmt"

	"leather/internal/spec/config"
)

// exitError ends the command with a code. With no err, nothing is printed.
type exitError struct {
	code int
	err  error
}

func (e *exitError) Error() string {
	if e.err == nil {
		return ""
	}
	return e.err.Error()
}

func (e *exitError) Unwrap() error { return e.err }

// usagef reports a mistake in how the command was called.
func usagef(format string, args ...any) error { return &exitError{2, fmt.Errorf(format, args...)} }

func noServer(settings *config.Settings) error {
	return fmt.Errorf("no server is running on %s; start one with leather serve", settings.Location())
}
