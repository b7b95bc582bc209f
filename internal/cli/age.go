package cli

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

const sinceUsage = "Take the records created within this time, such as 30m, 24h or 7d."

// age is the value of a --since flag: a duration that may begin with days.
type age time.Duration

// Set implements pflag.Value.
func (a *age) Set(text string) error {
	invalid := errors.New("it is not a time such as 30m, 24h or 7d")
	var days uint64
	if count, rest, ok := strings.Cut(text, "d"); ok {
		n, err := strconv.ParseUint(count, 10, 16)
		if err != nil {
			return invalid
		}
		days, text = n, "0s"+rest
	}
	d, err := time.ParseDuration(text)
	if err != nil || d < 0 {
		return invalid
	}
	*a = age(d + time.Duration(days)*24*time.Hour)
	return nil
}

func (a *age) String() string { return time.Duration(*a).String() }

// Type implements pflag.Value.
func (*age) Type() string { return "duration" }
