package secret

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	// Shorter values are left in text: they match too many ordinary words.
	minScrubBytes = 6
	// The parts of an address are only guessed to be secret, as in sort_key=created_at, so they must be longer.
	minPartBytes = 12
	// A segment of a secret address's path is taken for a key from this length.
	minPathKeyBytes = 24
	// Redacted is what stands in for a value.
	Redacted = "[REDACTED]"
)

// Remember adds a value to those that Scrub removes, in each form in which a peer may repeat it.
// Of an address, that includes the credentials in it, and any long segment of its path.
func (r *Resolver) Remember(value string) {
	for _, scheme := range []string{"Bearer", "Basic", "token"} {
		value = strings.TrimPrefix(value, scheme+" ")
	}
	r.mu.RLock()
	known := slices.Contains(r.values, value)
	r.mu.RUnlock()
	if known || len(value) < minScrubBytes {
		return
	}
	inJSON, _ := json.Marshal(value) // a string always encodes
	quoted := strconv.Quote(value)
	quoted = quoted[1 : len(quoted)-1]
	r.mu.Lock()
	r.values = append(r.values, value, url.QueryEscape(value), url.PathEscape(value),
		string(inJSON[1:len(inJSON)-1]), quoted, strings.ReplaceAll(quoted, "/", `\/`))
	slices.SortFunc(r.values, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	r.values = slices.Compact(r.values)
	r.mu.Unlock()
	for _, part := range credentialsIn(value, inAddress, inArgument) {
		if len(part) >= minPartBytes {
			r.Remember(part)
		}
	}
	if u, err := url.Parse(value); err == nil && u.Host != "" {
		r.RememberCredentials(value)
		for segment := range strings.SplitSeq(u.Path, "/") {
			if len(segment) >= minPathKeyBytes {
				r.Remember(segment)
			}
		}
	}
}

// RememberCredentials remembers those that an address holds.
func (r *Resolver) RememberCredentials(address string) {
	_, credentials := SplitAddress(address)
	for _, value := range credentials {
		if len(value) >= minPartBytes {
			r.Remember(value)
		}
	}
}

// SplitAddress takes a URL's user and password, and the query parameters that are named like credentials, out of it.
func SplitAddress(address string) (public string, credentials []string) {
	u, err := url.Parse(address)
	if err != nil || u.Host == "" {
		return address, nil
	}
	if u.User != nil {
		password, _ := u.User.Password()
		pair := u.User.Username() + ":" + password
		// With no password, the user is a token.
		credentials = append(credentials, cmp.Or(password, u.User.Username()), pair, base64.StdEncoding.EncodeToString([]byte(pair)))
		u.User = nil
	}
	query := u.Query()
	for name, values := range query {
		if LooksSecret(name) || isCredential(name, query.Get(name)) {
			credentials = append(credentials, values...)
			delete(query, name)
		}
	}
	if credentials == nil {
		return address, nil
	}
	u.RawQuery = query.Encode()
	return u.String(), credentials
}

// Within returns a Resolver that remembers only the values that stand in the parts of one request.
func (r *Resolver) Within(parts ...string) *Resolver {
	r.mu.RLock()
	defer r.mu.RUnlock()
	own := new(Resolver)
	for _, value := range r.values {
		if slices.ContainsFunc(parts, func(part string) bool { return strings.Contains(part, value) }) {
			own.Remember(value)
		}
	}
	return own
}

// Settled returns a text that is still growing, without an end that may turn out to be a remembered value.
func (r *Resolver) Settled(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	end := len(text)
	for _, value := range r.values {
		for i := max(0, len(text)-len(value)); i < end; i++ {
			if strings.HasPrefix(value, text[i:]) {
				end = i
			}
		}
	}
	return text[:end]
}

// Scrub replaces every remembered value in text.
func (r *Resolver) Scrub(text string) string {
	r.mu.RLock()
	defer r.mu.RUnlock()
	for _, value := range r.values {
		text = strings.ReplaceAll(text, value, Redacted)
	}
	return text
}

// ScrubError returns an error with the text of err as scrub leaves it, and err as its cause.
func ScrubError(err error, scrub func(string) string) error {
	return &scrubbedError{text: scrub(err.Error()), cause: err}
}

type scrubbedError struct {
	text  string
	cause error
}

func (e *scrubbedError) Error() string { return e.text }
func (e *scrubbedError) Unwrap() error { return e.cause }
