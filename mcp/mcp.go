// Package mcp keeps connections to Model Context Protocol servers, and is the
// server behind shell-mcp. Start reading at [Keep] and [ShellMain].
package mcp

import (
	"encoding/json"
	"time"
)

// Config is a program to start or an address to dial.
type Config struct {
	// Command is looked up on PATH or, if it has a slash, from Dir.
	Command string
	Args    []string
	Dir     string
	// Env is the child's complete environment, as KEY=value.
	Env []string

	URL     string
	Headers map[string]string

	// Transport is stdio, http or sse. Empty means http with a URL, and else stdio.
	Transport string
	// Scrub, if set, removes secrets from the errors and stderr lines in [State].
	Scrub func(string) string

	// Tests add these to the waits for a probe's answer and for a dying process.
	probeSlack, exitSlack time.Duration
}

func (c Config) scrub(text string) string {
	if c.Scrub == nil {
		return text
	}
	return c.Scrub(text)
}

// State is what is known of a server at one moment. Its slices are shared: do not change them.
type State struct {
	Connected bool
	// Connecting is set until the first attempt has ended.
	Connecting bool
	// Reconnecting is set from the loss of a connection until the next attempt
	// has ended. Calls wait for that attempt.
	Reconnecting bool
	// Err says why there is no connection.
	Err error
	// Name is the name and version that the server gives.
	Name, Instructions string
	PID, Restarts      int
	// Tools are those last listed, sorted by name.
	Tools []Tool
	// Stderr is the last lines written, as of the last start or end of a process.
	Stderr []string
}

// Tool is a tool as its server lists it.
type Tool struct {
	Name, Description    string
	Schema               json.RawMessage
	ReadOnly, Idempotent bool
}

// Result is what a tool answered. With IsError, the text says why it failed.
type Result struct {
	Text    string
	IsError bool
	// Files are its pictures and binary resources, each of which Text describes in a line.
	Files []File
}

// File is a picture or a resource in a [Result].
type File struct {
	Name, MediaType string
	Content         []byte
}

// DownError is a call that failed for want of a connection.
type DownError struct {
	// Sent reports whether the server may have received the call.
	Sent bool
	Err  error
}

// Error says whether the call may have arrived, and why the connection is down.
func (e *DownError) Error() string {
	if e.Sent {
		return "the connection broke during the call: " + e.Err.Error()
	}
	return "not connected: " + e.Err.Error()
}

// Unwrap returns the cause.
func (e *DownError) Unwrap() error { return e.Err }
