// Command bench measures a built leather from the outside, and prints each
// figure beside its target. It sees only what a user could: HTTP replies, the
// requests that reach a model, the time that commands take, and Linux's /proc.
// docs/performance.md describes the method.
package main

import (
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"syscall"
	"time"
)

// A scenario is one experiment. It fails if it takes longer than its timeout.
type scenario struct {
	name    string
	run     func(*trial) error
	timeout time.Duration
}

var scenarios = []scenario{
	{"intake", intake, time.Minute},
	{"pipeline", pipeline, 2 * time.Minute},
	{"tools", tools, 2 * time.Minute},
	{"latency", latency, 2 * time.Minute},
	{"backlog", backlog, 15 * time.Minute},
	{"fan-in", fanIn, 15 * time.Minute},
	{"set", setStep, 5 * time.Minute},
	{"for-each", forEach, 5 * time.Minute},
	{"keys", keys, 20 * time.Minute},
	{"reload", reload, 5 * time.Minute},
	{"idle", idle, 5 * time.Minute},
	{"apply", apply, 5 * time.Minute},
	{"get", get, 30 * time.Minute},
	{"binary", binary, time.Minute},
	{"soak", soak, time.Hour},
	{"bill", modelBill, 5 * time.Minute},
	{"pdf", pdf, 5 * time.Minute},
}

// optional scenarios run only when they are named.
var optional = []scenario{
	{"bill-real", realBill, 45 * time.Minute},
}

// A bench is what all trials share.
type bench struct {
	bin      string
	baseline string
	scale    float64
	keep     bool
	out      io.Writer
	// echoes is the machine's HTTP rate, or 0 until a trial asks for it.
	echoes float64
}

func main() {
	b := &bench{out: os.Stdout}
	flag.StringVar(&b.bin, "bin", "bin/leather", "the binary to measure, with shell-mcp beside it")
	flag.StringVar(&b.baseline, "baseline", "08a848a", "the commit that bill-real builds and compares with")
	flag.Float64Var(&b.scale, "scale", 1, "multiply the counts of items, files and edits; the targets are for 1")
	flag.BoolVar(&b.keep, "keep", false, "keep each scenario's workspaces, stores and logs")
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := b.run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// run fails if a scenario cannot be carried out. A missed target is a result.
func (b *bench) run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	b.bin, err = filepath.Abs(b.bin)
	if err != nil {
		return err
	}
	load, err := readNumber("/proc/loadavg", "")
	if err != nil {
		return fmt.Errorf("measuring needs Linux: %w", err)
	}
	fmt.Fprintf(b.out, "%s, %d cores, load %.1f, scale %g\n\n", runtime.GOARCH, runtime.NumCPU(), load, b.scale)
	fmt.Fprintf(b.out, rowFormat, "SCENARIO", "MEASURE", "FIGURE", "TARGET", "RESULT")
	for _, s := range chosen {
		if err := b.runTrial(ctx, s); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	return nil
}

// choose returns the named scenarios, or for no name all that are not optional.
func choose(names []string) (chosen []scenario, err error) {
	if len(names) == 0 {
		return scenarios, nil
	}
	all := slices.Concat(scenarios, optional)
	var known []string
	for _, s := range all {
		known = append(known, s.name)
	}
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no scenario is called %q; choose from %v", name, known)
		}
		chosen = append(chosen, all[i])
	}
	return chosen, nil
}
