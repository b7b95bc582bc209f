package cron

import "time"

// searchYears covers the 40 years that can pass before 29 February falls on
// the same weekday again.
const searchYears = 50

// Once reports whether the schedule fires at each start of a server, and has no slots.
func (s *Schedule) Once() bool { return s.once }

// Next returns the first slot later than after, in the schedule's zone, or
// zero if there is none.
//
// A fixed time that a clock change skips runs right after the jump, and one
// that it repeats runs the first time only. With a * in the hour or minute,
// slots follow the clock. The slots of @every are the multiples of its interval
// since the Unix epoch, so a restart does not shift them.
func (s *Schedule) Next(after time.Time) time.Time {
	if s.once {
		return time.Time{}
	}
	if s.every > 0 {
		epoch := time.Unix(0, 0)
		phase := epoch.Sub(epoch.Truncate(s.every)) // Truncate counts from year 1
		return after.Add(-phase).Truncate(s.every).Add(phase).Add(s.every).In(s.zone)
	}
	// Each pass searches one stretch of time in which the zone's offset is constant.
	t := after.Truncate(time.Second).Add(time.Second).In(s.zone)
	for limit := t.AddDate(searchYears, 0, 0); t.Before(limit); {
		start, end := t.ZoneBounds()
		from := wallClock(t)
		if s.fixedTime && !start.IsZero() {
			// What the clock was about to show when it was changed.
			reached := wallClock(start.Add(-time.Second)).Add(time.Second)
			if t.Equal(start) && s.nextOnClock(reached).Before(from) {
				return t
			}
			if reached.After(from) {
				from = reached
			}
		}
		if !end.IsZero() && !end.After(t) {
			// Past a zone's listed changes, ZoneBounds ends a leap year a day early.
			end = t.Add(time.Hour)
		}
		slot := t.Add(s.nextOnClock(from).Sub(wallClock(t)))
		if end.IsZero() || slot.Before(end) {
			return slot
		}
		t = end
	}
	return time.Time{}
}

// Latest returns the newest slot later than after and no later than upTo, or
// zero. It bisects, so the number of slots in between does not matter.
func (s *Schedule) Latest(after, upTo time.Time) time.Time {
	var latest time.Time
	for next := s.Next(after); !next.IsZero() && !next.After(upTo); next = s.Next(latest) {
		latest = next
		middle := latest.Add(upTo.Sub(latest) / 2)
		if later := s.Next(middle); later.IsZero() || later.After(upTo) {
			upTo = middle
		} else {
			latest = later
		}
	}
	return latest
}

// wallClock returns what a clock shows at t as a time in UTC, where every day has 24 hours.
func wallClock(t time.Time) time.Time {
	_, offset := t.Zone()
	return t.UTC().Add(time.Duration(offset) * time.Second)
}

// nextOnClock returns the first matching wall-clock time from t on. Parse has
// made sure that there is one.
func (s *Schedule) nextOnClock(t time.Time) time.Time {
	for {
		year, month, day := t.Date()
		switch {
		case !s.month.has(int(month)):
			t = time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC)
		case !s.onDay(t):
			t = time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC)
		case !s.hour.has(t.Hour()):
			t = t.Truncate(time.Hour).Add(time.Hour)
		case !s.minute.has(t.Minute()):
			t = t.Truncate(time.Minute).Add(time.Minute)
		case !s.second.has(t.Second()):
			t = t.Add(time.Second)
		default:
			return t
		}
	}
}

func (s *Schedule) onDay(t time.Time) bool {
	day := s.day.has(t.Day())
	weekday := s.weekday.has(int(t.Weekday()))
	if s.eitherDay {
		return day || weekday
	}
	return day && weekday
}
