package cron

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const newYork = "America/New_York"

func mustParse(t *testing.T, expr, zone string, bothDays bool) *Schedule {
	t.Helper()
	s, err := Parse(expr, zone, bothDays)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func at(t *testing.T, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestNext(t *testing.T) {
	const thursday = "2026-01-01T00:00:00Z"
	for _, c := range []struct {
		name, expr, zone string
		bothDays         bool
		after, want      string
	}{
		{"seconds come first", "*/20 * * * * *", "UTC", false, thursday, "2026-01-01T00:00:20Z 2026-01-01T00:00:40Z"},
		{
			"n/step runs to the maximum", "50/5 1 * * *", "UTC", false, thursday,
			"2026-01-01T01:50:00Z 2026-01-01T01:55:00Z 2026-01-02T01:50:00Z",
		},
		{"7 is Sunday", "0 0 * * 7", "UTC", false, thursday, "2026-01-04T00:00:00Z 2026-01-11T00:00:00Z"},
		{
			"a stepped range ends on 7", "0 0 * * 5-7/2", "UTC", false, thursday,
			"2026-01-02T00:00:00Z 2026-01-04T00:00:00Z 2026-01-09T00:00:00Z",
		},
		{"names", "0 0 * FEB Sat-Sun", "UTC", false, thursday, "2026-02-01T00:00:00Z 2026-02-07T00:00:00Z"},
		{"daily in a zone", "@daily", "Asia/Kathmandu", false, thursday, "2026-01-02T00:00:00+05:45"},
		{"either day", "0 0 13 * fri", "UTC", false, "2026-01-08T00:00:00Z", "2026-01-09T00:00:00Z 2026-01-13T00:00:00Z"},
		{"both days", "0 0 13 * fri", "UTC", true, thursday, "2026-02-13T00:00:00Z 2026-03-13T00:00:00Z"},
		{"either day saves a date that never comes", "0 0 30 2 mon", "UTC", false, thursday, "2026-02-02T00:00:00Z"},
		{
			"leap day on a Monday", "0 0 29 2 mon", newYork, true, thursday,
			"2044-02-29T00:00:00-05:00 2072-02-29T00:00:00-05:00 2112-02-29T00:00:00-05:00",
		},
		{"every counts from the epoch", "@every 168h", "UTC", false, "2026-01-03T04:05:06Z", "2026-01-08T00:00:00Z"},
		{"every below a second", "@every 250ms", "UTC", false, thursday, "2026-01-01T00:00:00.25Z 2026-01-01T00:00:00.5Z"},
		{
			"a skipped time runs after the jump", "30 2 * * *", newYork, false, "2026-03-07T12:00:00Z",
			"2026-03-08T03:00:00-04:00 2026-03-09T02:30:00-04:00",
		},
		{"asked just before the jump", "30 2 * * *", newYork, false, "2026-03-08T01:59:59.5-05:00", "2026-03-08T03:00:00-04:00"},
		{
			"skipped times run as one", "0,30 2,3 * * *", newYork, false, "2026-03-07T12:00:00Z",
			"2026-03-08T03:00:00-04:00 2026-03-08T03:30:00-04:00",
		},
		{
			"a repeated time runs once", "30 1 * * *", newYork, false, "2026-10-31T12:00:00Z",
			"2026-11-01T01:30:00-04:00 2026-11-02T01:30:00-05:00",
		},
		{"asked inside the repeat", "30 1 * * *", newYork, false, "2026-11-01T01:10:00-05:00", "2026-11-02T01:30:00-05:00"},
		{
			"a wildcard follows the repeat", "30 * * * *", newYork, false, "2026-11-01T01:00:00-04:00",
			"2026-11-01T01:30:00-04:00 2026-11-01T01:30:00-05:00",
		},
		{"a wildcard follows the jump", "*/30 2 * * *", newYork, false, "2026-03-07T12:00:00Z", "2026-03-09T02:00:00-04:00"},
		{"a skipped midnight", "@daily", "America/Havana", false, "2026-03-07T12:00:00Z", "2026-03-08T01:00:00-04:00"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, slot, want := mustParse(t, c.expr, c.zone, c.bothDays), at(t, c.after), strings.Fields(c.want)
			var got []string
			for range want {
				slot = s.Next(slot)
				got = append(got, slot.Format(time.RFC3339Nano))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestFixedTimeRunsOnceEachDay(t *testing.T) {
	for _, zone := range []string{newYork, "Europe/Dublin", "Australia/Lord_Howe", "America/Havana", "Africa/Casablanca"} {
		for _, expr := range []string{"0 0 * * *", "45 1 * * *", "15 2 * * *"} {
			s := mustParse(t, expr, zone, false)
			for _, year := range []int{2028, 2040} {
				slot := time.Date(year, 1, 1, 0, 0, -1, 0, s.zone)
				for day := range 368 {
					slot = s.Next(slot)
					if slot.YearDay() != day%366+1 {
						t.Fatalf("%s in %s: run %d is at %s", expr, zone, day+1, slot)
					}
				}
			}
		}
	}
}

func TestParseErrors(t *testing.T) {
	for expr, want := range map[string]string{
		"": "is empty", "* * * *": "has 4", "60 * * * *": `minute "60" is not valid; use 0-59`,
		"0 24 * * *": "0-23", "0 0 0 * *": "1-31", "0 0 * 13 *": "1-12", "0 0 * * 8": "0-7", "0 0 * * 5-7/0": "weekday",
		"*/0 * * * *": "minute", "0 5-2 * * *": "rising", ", * * * *": "minute", "0 0 30 2 *": "never comes",
		"0 0 31 4,6 *": "never comes", "@often": "@daily", "@every": "duration", "@every 99ms": "at least 100ms",
		"TZ=UTC * * * * *": "timeZone", "* TZ=UTC * * *": "hour",
	} {
		if _, err := Parse(expr, "", false); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", expr, err, want)
		}
	}
	if _, err := Parse("@daily", "Mars/Olympus", false); err == nil || !strings.Contains(err.Error(), "Mars/Olympus") {
		t.Errorf("unknown zone: %v", err)
	}
}

func TestOnceHasNoSlots(t *testing.T) {
	s := mustParse(t, "once", "", false)
	if now := time.Now(); !s.Once() || !s.Next(now).IsZero() || !s.Latest(time.Time{}, now).IsZero() {
		t.Error("once has a slot")
	}
}

func TestBothDayFields(t *testing.T) {
	for expr, want := range map[string]bool{
		"0 0 1 * mon": true, "0 0 0 1 * 7": true, "0 0 * * 1": false, "0 0 1 * ?": false, "@weekly": false, "x": false,
	} {
		if got := BothDayFields(expr); got != want {
			t.Errorf("BothDayFields(%q) = %v", expr, got)
		}
	}
}

func TestLatestIsTheLastOfNext(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, expr := range []string{"30 1,2 * * *", "*/20 * * * *", "@every 7h", "0 9 * * mon"} {
		s := mustParse(t, expr, newYork, false)
		for range 200 {
			after := at(t, "2026-10-29T00:00:00Z").Add(time.Duration(random.IntN(300)) * 30 * time.Minute)
			upTo := after.Add(time.Duration(random.IntN(200)) * 30 * time.Minute)
			var want time.Time
			for slot := s.Next(after); !slot.After(upTo); slot = s.Next(slot) {
				want = slot
			}
			if got := s.Latest(after, upTo); !got.Equal(want) {
				t.Fatalf("%s in (%s, %s] = %s, want %s", expr, after, upTo, got, want)
			}
		}
	}
}

func TestLatestAfterALongSleep(t *testing.T) {
	upTo := at(t, "2026-11-01T06:30:00.5Z")
	for _, expr := range []string{"* * * * * *", "@every 1s"} {
		if got := mustParse(t, expr, newYork, false).Latest(time.Time{}, upTo); !got.Equal(upTo.Truncate(time.Second)) {
			t.Errorf("%s: %s", expr, got)
		}
	}
}

func TestAScheduleThatWouldMisleadGetsTheSpellingThatWasMeant(t *testing.T) {
	for expr, want := range map[string]string{
		"*/90 * * * *": `write "@every 1h30m"`, "0 0-23/36 * * *": `write "@every 36h"`, "*/120 * * * * *": `write "@every 2m"`,
		"0 0 */45 * *": `write "@every 1080h"`, "0 0 * * */14": `write "@every 336h"`, "0 0 1 */18 *": "starts again after 12",
		"0 12 * * ? *": `write "0 12 * * *"`, "0 18 ? * MON-FRI *": `write "0 18 * * mon-fri"`,
		"0 9 * * 1-5 *":   `write "0 9 * * 1-5", or name the months if the first field is seconds`,
		"0 0 9 ? * 2":     `is "0 0 9 ? * mon"`,
		"0 8 ? * 2-6/2 *": `write "0 8 * * mon-fri/2"`,
		"30 0 12 1 * ? *": `write "30 0 12 1 * *"`, "0 12 1 1 ? 2030": `"0 12 1 1 *" fires in every year`,
		"0 12 L * ? *": "with seconds in front if you need them", "? 12 * * *": "so write *",
	} {
		if _, err := Parse(expr, "", false); err == nil || !strings.HasSuffix(err.Error(), want) {
			t.Errorf("Parse(%q) = %v, want %q", expr, err, want)
		}
	}
	for _, expr := range []string{"*/60 * * * *", "0 */24 * * *", "0 0 12 * * ?", "0 0 12 ? * mon", "0 12 ? * mon", "0 12 * * * *"} {
		mustParse(t, expr, "", false)
	}
}

func TestAStepThatDoesNotDivideItsFieldGetsAWarning(t *testing.T) {
	for expr, want := range map[string]string{
		"*/45 * * * *": `"@every 45m", or keep these times with 0-59/45`, "0 0 */5 * * *": `"@every 5h"`,
		"*/15 */6 */2 * *": "", "0-59/45 * * * *": "", "@every 45m": "",
	} {
		if got := UnevenStep(expr); !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("UnevenStep(%q) = %q, want %q", expr, got, want)
		}
	}
}
