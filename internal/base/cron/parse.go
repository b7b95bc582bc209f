// Package cron reads schedules and finds their slots, with one run across
// either daylight saving change.
package cron

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a scratch container has no zone files

	robfig "github.com/robfig/cron/v3"
)

const minInterval = 100 * time.Millisecond

// Schedule is a parsed expression in a time zone.
type Schedule struct {
	zone  *time.Location
	once  bool
	every time.Duration

	second, minute, hour, day, month, weekday set

	eitherDay bool // one of the two day fields matching is enough
	fixedTime bool // neither the hour nor the minute has a *
}

// set has a bit for each value of a field.
type set uint64

func (s set) has(n int) bool { return s&(1<<n) != 0 }

var descriptors = map[string]string{
	"@yearly": "0 0 1 1 *", "@annually": "0 0 1 1 *", "@monthly": "0 0 1 * *", "@weekly": "0 0 * * 0",
	"@daily": "0 0 * * *", "@midnight": "0 0 * * *", "@hourly": "0 * * * *",
}

// Parse reads five cron fields, six with seconds first, a form such as @daily,
// "@every DURATION" or "once". An empty timeZone is local time. When both day
// fields are restricted, bothDays asks for both to match instead of either.
func Parse(expr, timeZone string, bothDays bool) (*Schedule, error) {
	s := &Schedule{zone: time.Local}
	if timeZone != "" {
		zone, err := time.LoadLocation(timeZone)
		if err != nil {
			return nil, fmt.Errorf("time zone %q is unknown; use a name such as Europe/Berlin or UTC", timeZone)
		}
		s.zone = zone
	}
	if err := s.parse(strings.Fields(strings.ToLower(expr)), bothDays); err != nil {
		return nil, fmt.Errorf("schedule %q: %w", expr, err)
	}
	return s, nil
}

// BothDayFields reports whether expr restricts both the day of the month and
// the weekday, so that the bothDays argument of [Parse] matters.
func BothDayFields(expr string) bool {
	s, err := Parse(expr, "", false)
	return err == nil && s.eitherDay
}

func (s *Schedule) parse(words []string, bothDays bool) error {
	switch {
	case len(words) == 0:
		return errors.New("is empty")
	case len(words) == 1 && words[0] == "once":
		s.once = true
		return nil
	case words[0] == "@every":
		return s.parseEvery(strings.Join(words[1:], ""))
	case strings.HasPrefix(words[0], "@"):
		fields, ok := descriptors[strings.Join(words, " ")]
		if !ok {
			return errors.New("is not one of @hourly, @daily, @weekly, @monthly, @yearly, @every DURATION and once")
		}
		return s.parse(strings.Fields(fields), bothDays)
	case strings.Contains(words[0], "tz="):
		return errors.New("the zone belongs in timeZone")
	case hasYear(words):
		return yearError(words)
	case len(words) == 5:
		return s.parseFields(append([]string{"0"}, words...), bothDays)
	case len(words) == 6:
		if err := checkSixFields(words); err != nil {
			return err
		}
		return s.parseFields(words, bothDays)
	}
	return fmt.Errorf("needs 5 fields (minute, hour, day of month, month, weekday), or 6 with seconds first, but has %d", len(words))
}

func (s *Schedule) parseEvery(text string) (err error) {
	s.every, err = time.ParseDuration(text)
	if err != nil {
		return errors.New("@every needs a duration such as 90s, 5m or 1h30m")
	}
	if s.every < minInterval {
		return fmt.Errorf("@every needs at least %s", minInterval)
	}
	return nil
}

func (s *Schedule) parseFields(words []string, bothDays bool) error {
	var parsed robfig.SpecSchedule
	for i, f := range []struct {
		name, values string
		option       robfig.ParseOption
		from         *uint64
		into         *set
	}{
		{"second", "0-59", robfig.Second, &parsed.Second, &s.second},
		{"minute", "0-59", robfig.Minute, &parsed.Minute, &s.minute},
		{"hour", "0-23", robfig.Hour, &parsed.Hour, &s.hour},
		{"day of month", "1-31", robfig.Dom, &parsed.Dom, &s.day},
		{"month", "1-12 or jan-dec", robfig.Month, &parsed.Month, &s.month},
		{"weekday", "0-7 or sun-sat", robfig.Dow, &parsed.Dow, &s.weekday},
	} {
		text := words[i]
		if f.option == robfig.Dow {
			text = sundayAsZero(text)
		}
		// One field at a time, so that an error can name it.
		spec, err := robfig.NewParser(f.option).Parse(text)
		fields, ok := spec.(*robfig.SpecSchedule)
		if err != nil || !ok || strings.Contains(text, "*-") || strings.Trim(text, ",") == "" {
			return fmt.Errorf("%s %q is not valid; use %s, as *, n, a rising range a-b or a list, each with an optional /step",
				f.name, words[i], f.values)
		}
		if err := checkField(i, f.name, words[i]); err != nil {
			return err
		}
		parsed = *fields
		*f.into = set(*f.from)
	}
	const star = 63 // the bit with which the parser marks a bare * or ?
	s.eitherDay = !bothDays && !s.day.has(star) && !s.weekday.has(star)
	s.fixedTime = !strings.ContainsAny(words[1]+words[2], "*?")
	if !s.comes() {
		return errors.New("that date never comes")
	}
	return nil
}

// comes reports whether some date matches. Every date of a leap year falls on
// each weekday sooner or later, so the weekday cannot rule one out.
func (s *Schedule) comes() bool {
	for d := time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC); d.Year() == 2000; d = d.AddDate(0, 0, 1) {
		if s.month.has(int(d.Month())) && (s.eitherDay || s.day.has(d.Day())) {
			return true
		}
	}
	return false
}

// sundayAsZero rewrites the weekday items that end on Sunday, which the parser
// knows only as 0. What it cannot read it leaves for the parser to refuse.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		span, stepText, stepped := strings.Cut(item, "/")
		first, last, isRange := strings.Cut(span, "-")
		from := weekdayNumber(first)
		step := 1
		if stepped {
			step, _ = strconv.Atoi(stepText)
		}
		endsOnSeven := last == "7" || last == "sun" && from > 0 || !isRange && from == 7
		if !endsOnSeven || from < 0 || from > 7 || step < 1 {
			continue
		}
		var days []string
		for day := from; day <= 7; day += min(step, 8) {
			days = append(days, strconv.Itoa(day%7))
		}
		items[i] = strings.Join(days, ",")
	}
	return strings.Join(items, ",")
}

// weekdayNumber returns -1 for what is neither a name nor a number.
func weekdayNumber(text string) int {
	for day := range 7 {
		if strings.EqualFold(text, time.Weekday(day).String()[:3]) {
			return day
		}
	}
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	return -1
}
