package cron

import (
	"testing"
	"time"
)

// Whatever parses has a next slot, with none before it, and Latest finds the same one.
func FuzzSchedule(f *testing.F) {
	for _, expr := range []string{
		"30 2 * * *", "*/7 * 1-3 * * 5-7", "0 0 29 feb mon", "@every 90s", "@weekly", "0 0 31 2 *", "0 0 * * sat-sun/2",
	} {
		f.Add(expr, uint32(1774745999), uint8(1), true)
	}
	zones := []string{"UTC", "Europe/Berlin", "America/Havana", "Australia/Lord_Howe", "Pacific/Apia"}
	f.Fuzz(func(t *testing.T, expr string, seconds uint32, zone uint8, bothDays bool) {
		s, err := Parse(expr, zones[int(zone)%len(zones)], bothDays)
		if err != nil || s.Once() {
			return
		}
		after := time.Unix(int64(seconds), 0)
		next := s.Next(after)
		if !next.After(after) {
			t.Fatalf("after %v comes %v", after, next)
		}
		if again := s.Next(after.Add(next.Sub(after) / 2)); !again.Equal(next) {
			t.Errorf("after %v comes %v, but from halfway there %v", after, next, again)
		}
		if latest := s.Latest(after, next); !latest.Equal(next) {
			t.Errorf("the latest up to %v is %v", next, latest)
		}
	})
}
