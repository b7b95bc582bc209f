package document

import (
	"cmp"
	"fmt"
)

// Reason says why a file cannot be read.
type Reason string

// The reasons.
const (
	Unsupported Reason = "Unsupported"
	Encrypted   Reason = "Encrypted"
	Damaged     Reason = "Damaged"
	TooLarge    Reason = "TooLarge"
	// UnknownEncoding is that of a text whose encoding has to be named, or was named wrongly.
	UnknownEncoding Reason = "UnknownEncoding"
)

// Error is a fault of the file itself, so another attempt would only meet it again.
type Error struct {
	Reason Reason
	// Message is a whole sentence that names the file.
	Message string
}

func (e *Error) Error() string { return e.Message }

// errorf returns an error whose message is the file's name and then the given words.
func (f File) errorf(reason Reason, format string, args ...any) error {
	return &Error{reason, f.subject() + " " + fmt.Sprintf(format, args...)}
}

func (f File) subject() string { return cmp.Or(f.Name, "the input") }
