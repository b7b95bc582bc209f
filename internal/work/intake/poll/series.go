package poll

import (
	"encoding/json"
	"net/url"
	"regexp"
)

// version is what an entry says, and when.
type version struct {
	// Content is a digest of its title, text and enclosures.
	Content   string `json:"content"`
	Published string `json:"published,omitempty"`
}

// volatileParameter matches the query parameters that sign or track a download, and so may differ at each fetch.
var volatileParameter = regexp.MustCompile(`(?i)^(x-amz-|x-goog-|utm_)|sig|token|expir|policy|session|^(_|t|ts|timestamp|cb)$`)

func versionOf(e entry) version {
	parts := []string{e.hash()}
	for _, file := range e.Enclosures {
		parts = append(parts, stableAddress(file.URL))
	}
	return version{Content: digest(parts...), Published: e.Published}
}

func stableAddress(address string) string {
	u, err := url.Parse(address)
	if err != nil {
		return address
	}
	query := u.Query()
	for name := range query {
		if volatileParameter.MatchString(name) {
			delete(query, name)
		}
	}
	u.RawQuery = query.Encode()
	return u.String()
}

// series is the entries of one poll that have no id and the same link. It is stored whole, as only a
// comparison with the last poll tells a state that has come back from an entry that has merely got a new date.
type series struct {
	key string
	// versions are oldest first, and last is the entry of the newest.
	versions []version
	last     *anonymousEntry
	// change is nil until it is asked for.
	change *seriesChange
}

// seriesChange is how a series differs from that of the last poll.
type seriesChange struct {
	// arrived holds the versions that are new, even if their text has been seen before.
	arrived map[version]bool
	// redated holds the contents that are still there, under other dates.
	redated map[string]bool
}

func (s *series) sinceLastPoll(m Memory) (*seriesChange, error) {
	if s.change != nil {
		return s.change, nil
	}
	note, _, err := m.Note(s.key)
	if err != nil {
		return nil, err
	}
	var before []version
	_ = json.Unmarshal([]byte(note), &before) // With no note, there is nothing to compare with.
	s.change = compareSeries(before, s.versions)
	return s.change, nil
}

func compareSeries(before, now []version) *seriesChange {
	change := &seriesChange{arrived: map[version]bool{}, redated: map[string]bool{}}
	if len(before) == 0 {
		return change
	}
	shown, has := map[version]bool{}, map[string]int{}
	for _, v := range now {
		shown[v] = true
		has[v.Content]++
	}
	keptDate, had := map[string]bool{}, map[string]int{}
	for _, v := range before {
		keptDate[v.Content] = keptDate[v.Content] || shown[v]
		had[v.Content]++
	}
	for content, n := range has {
		if n <= had[content] && !keptDate[content] {
			change.redated[content] = true
		}
	}
	newest := before[len(before)-1]
	for _, v := range now {
		// Where other entries get new dates too, a date says nothing.
		othersRedated := len(change.redated) > 1 || len(change.redated) == 1 && !change.redated[v.Content]
		overtakes := v.Content != newest.Content && shown[newest]
		change.arrived[v] = v.Published > newest.Published && !othersRedated && (had[v.Content] == 0 || overtakes)
	}
	return change
}

// rememberAfter stores the series once its last entry is dealt with. A full queue may stop a poll before that.
func (s *series) rememberAfter(m Memory, done *anonymousEntry) error {
	if done != s.last {
		return nil
	}
	now, _ := json.Marshal(s.versions) // Strings always encode.
	stored, _, err := m.Note(s.key)
	if err != nil || stored == string(now) {
		return err
	}
	return m.SetNote(s.key, string(now))
}
