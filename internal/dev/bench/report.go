package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"time"
)

const rowFormat = "%-9s %-50s %13s  %-20s %s\n"

// A unit is the format of a figure.
type unit string

const (
	millis    unit = "%.1f ms"
	cpuMillis unit = "%.2f ms"
	megabytes unit = "%.1f MB"
	percent   unit = "%.2f%%"
	perSecond unit = "%.0f/s"
	seconds   unit = "%.0f s"
	multiple  unit = "%.2f times"
	decimal   unit = "%.1f"
	plain     unit = "%.0f"
)

// A target judges a figure. The zero target is for one that only gives context.
type target struct {
	words string
	limit float64
	met   func(figure float64) bool
}

func under(limit float64) target {
	return target{"under ", limit, func(f float64) bool { return f < limit }}
}

func atMost(limit float64) target {
	return target{"at most ", limit, func(f float64) bool { return f <= limit }}
}

func atLeast(limit float64) target {
	return target{"at least ", limit, func(f float64) bool { return f >= limit }}
}

// report prints a row of the table.
func (t *trial) report(measure string, figure float64, u unit, want target) {
	goal, result := "", ""
	if want.met != nil {
		goal, result = want.words+fmt.Sprintf(string(u), want.limit), "MISSED"
		if want.met(figure) {
			result = "met"
		}
	}
	row := fmt.Sprintf(rowFormat, t.name, measure, fmt.Sprintf(string(u), figure), goal, result)
	fmt.Fprintln(t.out, strings.TrimSpace(row))
}

// note prints a row that has no target.
func (t *trial) note(measure string, figure float64, u unit) { t.report(measure, figure, u, target{}) }

// percentile is by nearest rank, in milliseconds.
func percentile(samples []time.Duration, p float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return ms(sorted[int(math.Ceil(p*float64(len(sorted))/100))-1])
}

func ms(d time.Duration) float64 { return d.Seconds() * 1000 }

func rate(n int, d time.Duration) float64 { return float64(n) / d.Seconds() }
