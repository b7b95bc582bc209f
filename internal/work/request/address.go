package request

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"leather/internal/base/expr"
)

// withQuery adds parameters to an address. Their values from data pass through replace before they are escaped.
func withQuery(address string, parameters map[string][]expr.Part, replace func(string) string) string {
	if len(parameters) == 0 {
		return address
	}
	query := url.Values{}
	for name, parts := range parameters {
		query.Set(name, expr.Join(parts, replace))
	}
	address, _, _ = strings.Cut(address, "#")
	if strings.Contains(address, "?") {
		return address + "&" + query.Encode()
	}
	return address + "?" + query.Encode()
}

// joinAddress escapes each value for the part of the URL in which it stands. A value at the very start is an address itself.
func joinAddress(parts []expr.Part) (address string, hostIsData bool, err error) {
	// A variable that is only shown may stand for any part of the address. Sending finds out which.
	afterVariable := false
	for i, part := range parts {
		text := part.Text
		switch {
		case !part.IsData:
			afterVariable = afterVariable || part.IsEnv && strings.HasPrefix(text, "{{")
		case i == 0:
			hostIsData = true
		case strings.ContainsAny(address, "?#"):
			text = url.QueryEscape(text)
		case inPath(address) || afterVariable:
			text, err = escapePath(text)
		default:
			hostIsData = true
			err = checkHostName(text)
		}
		if err != nil {
			return "", false, err
		}
		address += text
	}
	if climbs(address) && !climbs(expr.Join(parts, func(string) string { return "x" })) {
		return "", false, errors.New("a value would put . or .. in the path, which leads elsewhere")
	}
	return address, hostIsData, nil
}

func inPath(address string) bool {
	_, afterScheme, _ := strings.Cut(address, "://")
	return strings.Contains(afterScheme, "/")
}

// escapePath keeps slashes, as values such as owner/repository and a file's path have them.
func escapePath(value string) (string, error) {
	if value == "" {
		return "", errors.New("a value in the path is empty, which would name another resource")
	}
	segments := strings.Split(value, "/")
	for i, segment := range segments {
		segments[i] = url.PathEscape(segment)
	}
	return strings.Join(segments, "/"), nil
}

func checkHostName(value string) error {
	if strings.ContainsAny(value, "/?#@\\ ") {
		return fmt.Errorf("the value %.40q stands in the host, where it cannot hold / ? # @ or a space", value)
	}
	return nil
}

func climbs(address string) bool {
	address, _, _ = strings.Cut(address, "?")
	segments := strings.Split(address, "/")
	return slices.Contains(segments, "..") || slices.Contains(segments, ".")
}
