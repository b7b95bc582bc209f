package main

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"leather/internal/dev/pdftest"
)

// pdfCost is the median time of a command, and the most memory that it or a child of it has held.
type pdfCost struct{ millis, peakMB float64 }

// pdf converts a long PDF beside pdftotext. describe converts a hide anew each time, as long as no run has read it.
func pdf(t *trial) error {
	pages := t.size(200)
	short, err := t.describer(max(pages/10, 1))
	if err != nil {
		return err
	}
	long, err := t.describer(pages)
	if err != nil {
		return err
	}
	first, err := t.measure(1, "Page 1, line 1:", short)
	if err != nil {
		return err
	}
	few, err := t.measure(5, "Page 1, line 1:", short)
	if err != nil {
		return err
	}
	many, err := t.measure(5, fmt.Sprintf("[Page 1 of %d]", pages), long)
	if err != nil {
		return err
	}
	poppler, err := t.measure(5, "Page 1, line 1:", []string{"pdftotext", fmt.Sprint(pages, ".pdf"), "-"})
	if err != nil {
		return fmt.Errorf("%w; pdftotext is in Debian's poppler-utils", err)
	}
	t.note("the first PDF on a machine", first.millis, millis)
	t.note("its peak memory", first.peakMB, megabytes)
	t.note(fmt.Sprintf("%d pages, p50", pages), many.millis, millis)
	t.note("pdftotext, p50", poppler.millis, millis)
	t.report("against pdftotext", many.millis/poppler.millis, multiple, atMost(5))
	t.note("peak memory", many.peakMB, megabytes)
	t.report("against a tenth of the pages", many.peakMB/few.peakMB, multiple, atMost(1.25))
	return nil
}

// describer stores a PDF of so many pages, and returns the command that describes it.
func (t *trial) describer(pages int) ([]string, error) {
	name := fmt.Sprint(pages, ".pdf")
	if err := os.WriteFile(filepath.Join(t.dir, name), pdftest.Text(pages, 60), 0o600); err != nil {
		return nil, err
	}
	out, err := t.inOwnHome(t.bin, "ingest", name, "--kind", "pdf").Output()
	if err != nil {
		return nil, fmt.Errorf("leather ingest: %w", err)
	}
	return []string{t.bin, "describe", "hide/" + strings.Fields(string(out))[1]}, nil
}

func (t *trial) inOwnHome(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(t.ctx, args[0], args[1:]...)
	cmd.Dir, cmd.Env = t.dir, []string{"HOME=" + t.dir}
	return cmd
}

// measure runs a command so many times, and fails unless it prints the wanted text.
func (t *trial) measure(runs int, wanted string, args []string) (cost pdfCost, err error) {
	var times []time.Duration
	for range runs {
		cmd := t.inOwnHome(args...)
		began := time.Now()
		out, err := cmd.Output()
		if err != nil {
			return cost, fmt.Errorf("%s: %w", args[0], err)
		}
		times = append(times, time.Since(began))
		if !bytes.Contains(out, []byte(wanted)) {
			return cost, fmt.Errorf("%s printed %.500q", args[0], out)
		}
		cost.peakMB = max(cost.peakMB, float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024)
	}
	cost.millis = percentile(times, 50)
	return cost, nil
}
