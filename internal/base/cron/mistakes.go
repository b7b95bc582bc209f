package cron

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// cycles has, for each field from second to weekday, how many values it has and how long one lasts.
// Months differ, so theirs is 0.
var cycles = []struct {
	values int
	unit   time.Duration
}{{60, time.Second}, {60, time.Minute}, {24, time.Hour}, {31, 24 * time.Hour}, {12, 0}, {7, 24 * time.Hour}}

// checkField refuses what the parser takes although it does not do what it seems to.
func checkField(index int, name, text string) error {
	if strings.Contains(text, "?") && name != "day of month" && name != "weekday" {
		return fmt.Errorf("%s %q is not valid; ? stands only for a day, so write *", name, text)
	}
	cycle := cycles[index]
	for item := range strings.SplitSeq(text, ",") {
		_, stepText, _ := strings.Cut(item, "/")
		step, err := strconv.ParseInt(stepText, 10, 64)
		if err != nil || step <= int64(cycle.values) {
			continue
		}
		fault := fmt.Sprintf("%s %q does not fire every %d, as a step starts again after %d", name, item, step, cycle.values)
		interval := time.Duration(step) * cycle.unit
		if cycle.unit == 0 || int64(interval/cycle.unit) != step {
			return errors.New(fault)
		}
		return fmt.Errorf(`%s; for that interval write "@every %s"`, fault, shortDuration(interval))
	}
	return nil
}

// zeroUnits matches the zero minutes and seconds with which a duration such as 36h0m0s ends.
var zeroUnits = regexp.MustCompile(`([hm])(0m)?0s$`)

func shortDuration(d time.Duration) string { return zeroUnits.ReplaceAllString(d.String(), "$1") }

// hasYear recognises the spellings that end in a year: Amazon's with six fields, and Quartz's with seven.
// Both need a ? in one of their day fields.
func hasYear(words []string) bool {
	n := len(words)
	return (n == 6 || n == 7) && (words[n-4] == "?" || words[n-2] == "?")
}

// countedDay finds the numbers in a weekday field, with the / or # that makes one a count and not a day.
var countedDay = regexp.MustCompile(`[/#]?\d+`)

// quartzWeekdays puts names in place of the numbers of a weekday field in which Sunday is 1.
func quartzWeekdays(field string) string {
	return countedDay.ReplaceAllStringFunc(field, func(number string) string {
		day, err := strconv.Atoi(number)
		if err != nil || day < 1 || day > 7 {
			return number
		}
		return strings.ToLower(time.Weekday(day - 1).String()[:3])
	})
}

var (
	weekdayNumbers = regexp.MustCompile(`^[0-7]([,-][0-7])*$`)
	sundayIsZero   = regexp.MustCompile(`(^|[,-])0`)
)

// checkSixFields refuses the spellings that mean one thing with seconds first, and another where they come from.
func checkSixFields(words []string) error {
	minute, hour, day, month, weekday := words[1], words[2], words[3], words[4], words[5]
	named := quartzWeekdays(weekday)
	if day == "?" && named != weekday && !sundayIsZero.MatchString(weekday) {
		return fmt.Errorf("weekday %q is unclear beside a ?, as Quartz counts Sunday as 1 and cron as 0; "+
			"name the days, which for Quartz's meaning is %q", weekday, strings.Join(words[:5], " ")+" "+named)
	}
	// Few jobs run hourly in some of the first seven months only, and many at a fixed hour on some weekdays.
	if hour != "*" || weekday != "*" || strings.Contains(minute, "*") || !weekdayNumbers.MatchString(month) {
		return nil
	}
	withoutYear := strings.Join(words[:5], " ")
	if _, err := Parse(withoutYear, "", false); err == nil {
		return fmt.Errorf("its last field seems to be a year, which leather does not take; write %q, "+
			"or name the months if the first field is seconds", withoutYear)
	}
	return nil
}

// UnevenStep describes a step of seconds, minutes or hours that does not divide its field, such as */45, or returns "".
func UnevenStep(expr string) string {
	words := strings.Fields(expr)
	if len(words) == 5 {
		words = append([]string{"0"}, words...)
	}
	if len(words) != 6 {
		return ""
	}
	for i, name := range []string{"second", "minute", "hour"} {
		cycle := cycles[i]
		start, stepText, _ := strings.Cut(words[i], "/")
		step, err := strconv.Atoi(stepText)
		if err != nil || start != "*" && start != "0" || step < 1 || step > cycle.values || cycle.values%step == 0 {
			continue
		}
		return fmt.Sprintf(`%s %q does not fire every %d, as a step starts again after %d; `+
			`for that interval write "@every %s", or keep these times with 0-%d/%d`,
			name, words[i], step, cycle.values, shortDuration(time.Duration(step)*cycle.unit), cycle.values-1, step)
	}
	return ""
}

// yearError gives our spelling of such a schedule, if there is one.
func yearError(words []string) error {
	const fault = "its last field seems to be a year, which leather does not take"
	fields := words[:len(words)-1]
	year := words[len(words)-1]
	weekday := quartzWeekdays(fields[len(fields)-1])
	spelling := strings.Join(fields[:len(fields)-1], " ") + " " + weekday
	spelling = strings.ReplaceAll(spelling, "?", "*")
	if _, err := Parse(spelling, "", false); err != nil {
		return errors.New(fault + "; write minute, hour, day of month, month and weekday, with seconds in front if you need them")
	}
	if year != "*" {
		return fmt.Errorf("%s; %q fires in every year", fault, spelling)
	}
	return fmt.Errorf("%s; write %q", fault, spelling)
}
