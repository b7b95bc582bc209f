// Package node turns text into YAML nodes within fixed limits, and decodes
// nodes into resources while remembering the line of each field.
package node

import (
	"fmt"
	"slices"
	"strconv"
)

// Problem is an error or a warning about one place in a file.
type Problem struct {
	File string `json:"file"`
	// Line is 0 for a problem with the file as a whole.
	Line int `json:"line,omitempty"`
	// Key is the field as it was typed.
	Key     string `json:"key,omitempty"`
	Message string `json:"message"`
	Warning bool   `json:"warning,omitempty"`
}

// String returns `file:line: field "key": message`, without the parts that p lacks.
func (p Problem) String() string {
	s := p.File
	if p.Line > 0 {
		s += ":" + strconv.Itoa(p.Line)
	}
	if p.Key != "" {
		s += fmt.Sprintf(": field %q", p.Key)
	}
	return s + ": " + p.Message
}

// maxProblems keeps a file of noise from burying every other file's problems.
const maxProblems = 200

// Report collects the problems of one file.
type Report struct {
	File     string
	Problems []Problem
}

// Errorf adds an error.
func (r *Report) Errorf(line int, key, format string, args ...any) {
	r.add(Problem{File: r.File, Line: line, Key: key, Message: fmt.Sprintf(format, args...)})
}

// Warnf adds a warning.
func (r *Report) Warnf(line int, key, format string, args ...any) {
	r.add(Problem{File: r.File, Line: line, Key: key, Message: fmt.Sprintf(format, args...), Warning: true})
}

func (r *Report) add(p Problem) {
	full := len(r.Problems) >= maxProblems && (p.Warning || r.Failed())
	if !full && !slices.Contains(r.Problems, p) {
		r.Problems = append(r.Problems, p)
	}
}

// Failed reports whether there is an error.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Problems, func(p Problem) bool { return !p.Warning })
}
