package main

import (
	"strings"
	"testing"
	"time"
)

func TestARowSaysWhetherItsTargetIsMet(t *testing.T) {
	for want, goal := range map[string]target{
		"idle memory 30.0 MB at most 30.0 MB met":     atMost(30),
		"idle memory 30.0 MB under 30.0 MB MISSED":    under(30),
		"idle memory 30.0 MB at least 31.0 MB MISSED": atLeast(31),
		"idle memory 30.0 MB":                         {},
	} {
		var out strings.Builder
		(&trial{bench: &bench{out: &out}, name: "idle"}).report("memory", 30, megabytes, goal)
		if got := strings.Join(strings.Fields(out.String()), " "); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestPercentilesAreByNearestRank(t *testing.T) {
	samples := []time.Duration{4 * time.Millisecond, time.Millisecond, 3 * time.Millisecond, 2 * time.Millisecond}
	if p50, p99 := percentile(samples, 50), percentile(samples, 99); p50 != 2 || p99 != 4 {
		t.Errorf("p50 = %v and p99 = %v, want 2 and 4", p50, p99)
	}
}

func TestAnUnknownScenarioIsRefusedByName(t *testing.T) {
	if _, err := choose([]string{"idle", "idel"}); err == nil || !strings.Contains(err.Error(), `"idel"`) {
		t.Errorf("got %v", err)
	}
}
