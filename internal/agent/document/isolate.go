package document

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"time"

	"leather/internal/base/proc"
	"leather/internal/base/textx"
)

// converterName, as its own name, tells this binary to convert one file and end.
const converterName = "leather-document"

// exitOutOfMemory is the exit code of a converter that has passed its limit, and exitCrashed is Go's for a panic.
const (
	exitCrashed     = 2
	exitOutOfMemory = 3
)

var converters = make(chan struct{}, maxConverters)

// A conversion is what a converter reads on stdin.
type conversion struct {
	File File
	// CacheDirs are the places for the PDF library's machine code, which takes seconds to make. The first safe one is used.
	CacheDirs   []string
	MemoryBytes uint64
}

// An outcome is what a converter writes to stdout.
type outcome struct {
	Document *Document
	Error    *Error
}

// convertApart converts a file in a process of its own, whose memory goes back to the system when it ends.
func convertApart(ctx context.Context, f File, timeout time.Duration, memoryBytes uint64) (*Document, error) {
	select {
	case converters <- struct{}{}:
		defer func() { <-converters }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	tooSlow := f.errorf(TooLarge, "takes longer than the limit of %s to convert", timeout)
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, tooSlow)
	defer cancel()
	stdout, err := runConverter(ctx, conversion{File: f, CacheDirs: cacheDirs(), MemoryBytes: memoryBytes})
	if err != nil {
		return nil, err
	}
	var o outcome
	if err := json.Unmarshal(stdout, &o); err != nil {
		return nil, fmt.Errorf("convert %s: %w", f.subject(), err)
	}
	if o.Error != nil {
		return nil, o.Error
	}
	return o.Document, nil
}

func runConverter(ctx context.Context, c conversion) ([]byte, error) {
	stdin, _ := json.Marshal(c) // Strings and bytes always encode.
	var stdout, stderr bytes.Buffer
	err := proc.Run(ctx, proc.Command{
		Path: ownProgram(), Name: converterName, Env: []string{}, Isolation: proc.OwnGroup,
		Stdin: bytes.NewReader(stdin), Stdout: &stdout, Stderr: &stderr, OutputGrace: time.Second,
	})
	if err == nil {
		return stdout.Bytes(), nil
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	said, _, _ := strings.Cut(textx.Excerpt(stderr.String(), 300), "\n")
	if exit, ok := errors.AsType[*proc.ExitError](err); ok {
		switch exit.State.ExitCode() {
		case exitOutOfMemory:
			return nil, c.File.errorf(TooLarge, "needs more than the limit of %d MiB of memory to convert", c.MemoryBytes>>20)
		case exitCrashed:
			return nil, c.File.errorf(Damaged, "made its converter crash: %s", said)
		}
	}
	return nil, fmt.Errorf("convert %s: %w", c.File.subject(), errors.Join(err, errors.New(said)))
}

// ownProgram returns this process's program. On Linux that holds even after an upgrade has replaced the file.
func ownProgram() string {
	if runtime.GOOS == "linux" {
		return "/proc/self/exe"
	}
	path, _ := os.Executable() // Starting it says what is wrong.
	return path
}

// Taking over here and not in main serves every binary that holds this package.
func init() {
	if len(os.Args) != 1 || os.Args[0] != converterName {
		return
	}
	if err := serveConversion(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func serveConversion() error {
	var c conversion
	if err := json.NewDecoder(os.Stdin).Decode(&c); err != nil {
		return err
	}
	go exitPast(c.MemoryBytes)
	r := reader{pdfium: &pdfLibrary{cacheDirs: c.CacheDirs}}
	d, err := r.convert(c.File)
	fault, ofTheFile := errors.AsType[*Error](err)
	if err != nil && !ofTheFile {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(outcome{d, fault})
}

// exitPast ends the process once it holds more than limit bytes. It runs for as long as the process does.
func exitPast(limit uint64) {
	// The PDF library's memory counts as live, so Go's default would let as much garbage pile up again.
	debug.SetGCPercent(25)
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	for range time.Tick(10 * time.Millisecond) {
		metrics.Read(samples)
		if samples[0].Value.Uint64()-samples[1].Value.Uint64() > limit {
			os.Exit(exitOutOfMemory)
		}
	}
}
