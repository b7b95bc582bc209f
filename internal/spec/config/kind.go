package config

import (
	"errors"
	"fmt"
	"math"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
	"leather/store"
)

// kind is how a setting's text is read, and the field that it fills.
type kind struct {
	name string // shown in --help
	set  func(s *Settings, key string, v value) error
	// values are the only ones allowed, if there are any.
	values []string
}

// The kinds that need more than their set function.
const (
	kindBool     = "bool"
	kindPath     = "path"
	kindURL      = "url"
	kindDatabase = "postgres-url"
	kindSecret   = "secret"
	kindList     = "list"
	kindPatterns = "regexp"
	kindRates    = "rates"
	kindBackends = "backends"
)

// scalar makes a kind from a parser, and what to ask for when that fails.
func scalar[T any](name, want string, field func(*Settings) *T, parse func(string) (T, bool)) kind {
	return kind{name: name, set: func(s *Settings, _ string, v value) error {
		if v.text == "" {
			return nil
		}
		parsed, ok := parse(v.text)
		if !ok {
			return errors.New("must be " + want)
		}
		*field(s) = parsed
		return nil
	}}
}

func anyText(t string) (string, bool) { return t, true }

func text(field func(*Settings) *string) kind { return scalar("string", "", field, anyText) }

func path(field func(*Settings) *string) kind { return scalar(kindPath, "", field, anyText) }

func oneOf(field func(*Settings) *string, values ...string) kind {
	k := scalar("string", "one of "+strings.Join(values, ", "), field, func(t string) (string, bool) {
		t = strings.ToLower(t)
		return t, slices.Contains(values, t)
	})
	k.values = values
	return k
}

// webURL takes any text. Passing over a mistyped address would send the work
// to the default one, so [Settings.check] refuses it instead.
func webURL(field func(*Settings) *string) kind { return scalar(kindURL, "", field, anyText) }

// databaseURL takes any text for the same reason, and because a flag's error would quote the password.
func databaseURL(field func(*Settings) *string) kind { return scalar(kindDatabase, "", field, anyText) }

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "http" || u.Scheme == "https")
}

func boolean(field func(*Settings) *bool) kind {
	return scalar(kindBool, "true or false", field, func(t string) (bool, bool) {
		b, err := strconv.ParseBool(t)
		return b, err == nil
	})
}

func count(field func(*Settings) *int, least int) kind {
	return scalar("int", fmt.Sprintf("a whole number, %d or more", least), field, func(t string) (int, bool) {
		n, err := strconv.Atoi(t)
		return n, err == nil && n >= least
	})
}

func positive(field func(*Settings) *float64, most float64) kind {
	return scalar("float", fmt.Sprintf("a number above 0, up to %.0f", most), field, func(t string) (float64, bool) {
		f, err := strconv.ParseFloat(t, 64)
		return f, err == nil && f > 0 && f <= most
	})
}

func temperature(field func(*Settings) **float64) kind {
	return scalar("float", "a number from 0 to 2", field, func(t string) (*float64, bool) {
		f, err := strconv.ParseFloat(t, 64)
		return &f, err == nil && f >= 0 && f <= 2
	})
}

// duration takes days too: passing over "retain_runs: 90d" would delete runs early.
func duration(field func(*Settings) *time.Duration) kind {
	return scalar("duration", "a duration such as 90s, 5m, 1h30m or 30d", field, func(t string) (time.Duration, bool) {
		unit := time.Duration(1)
		if days, ok := strings.CutSuffix(t, "d"); ok && strings.Trim(days, "0123456789.") == "" {
			t, unit = days+"h", 24
		}
		d, err := time.ParseDuration(t)
		return d * unit, err == nil && d >= 0 && d <= math.MaxInt64/unit
	})
}

func size(field func(*Settings) *int64) kind {
	return scalar("size", "a size such as 1048576, 64MiB or 1GB", field, func(t string) (int64, bool) {
		n, err := humanize.ParseBytes(t)
		return int64(n), err == nil && n <= math.MaxInt64
	})
}

func splitList(t string) (items []string) {
	for item := range strings.SplitSeq(t, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

func list(field func(*Settings) *[]string) kind {
	return scalar(kindList, "", field, func(t string) ([]string, bool) { return splitList(t), true })
}

// patterns reads one to a line, since a regular expression may hold a comma.
func patterns(field func(*Settings) *[]*regexp.Regexp) kind {
	return scalar(kindPatterns, "regular expressions", field, func(t string) (all []*regexp.Regexp, ok bool) {
		for line := range strings.FieldsFuncSeq(t, func(r rune) bool { return r == '\n' || r == '\r' }) {
			pattern, err := regexp.Compile(line)
			if err != nil {
				return nil, false
			}
			all = append(all, pattern)
		}
		return all, true
	})
}

// rateLimits reads the NAME=RATE pairs that the file's map was turned into.
func rateLimits(field func(*Settings) *map[string]string) kind {
	return scalar(kindRates, "", field, func(t string) (map[string]string, bool) {
		limits := map[string]string{}
		for _, pair := range splitList(t) {
			name, rate, _ := strings.Cut(pair, "=")
			limits[name] = rate
		}
		return limits, true
	})
}

// backends fills no field: the loader makes Notifiers of them.
func backends() kind {
	return kind{name: kindBackends, set: func(*Settings, string, value) error { return nil }}
}

// secretRef stores a literal as a reference to the setting, so that it reaches no store.
func secretRef(field func(*Settings) *api.Secret) kind {
	return kind{name: kindSecret, set: func(s *Settings, key string, v value) error {
		*field(s) = v.ref
		if v.text != "" {
			*field(s) = api.Secret{Setting: key}
		}
		return nil
	}}
}

// show returns v as it may be printed.
func (s setting) show(v value) string {
	switch {
	case !v.ref.IsZero():
		var places []string
		for _, place := range [][2]string{{"pass", v.ref.Pass}, {"file", v.ref.File}, {"env", v.ref.Env}} {
			if place[1] != "" {
				places = append(places, place[0]+": "+place[1])
			}
		}
		return "{" + strings.Join(places, ", ") + "}"
	case s.kind.name == kindSecret && len(v.text) > 8:
		return textx.Head(v.text, 4) + "****"
	case s.kind.name == kindSecret && v.text != "":
		return "****"
	case s.kind.name == kindPatterns:
		return strings.ReplaceAll(v.text, "\n", ", ")
	case s.kind.name == kindDatabase:
		return store.Location{URL: v.text}.String()
	case s.kind.name == kindURL:
		return showURL(v.text)
	}
	return v.text
}

// showURL masks what [secret.SplitAddress] takes for credentials.
func showURL(text string) string {
	const mask = "xxxxx" // as Redacted writes a password
	u, err := url.Parse(text)
	if err != nil {
		return "(not a URL)"
	}
	if password, _ := u.User.Password(); u.User != nil && password == "" {
		u.User = url.User(mask)
	}
	query := u.Query()
	for name := range query {
		if secret.LooksSecret(name) {
			query.Set(name, mask)
			u.RawQuery = query.Encode()
		}
	}
	return u.Redacted()
}
