package poll

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strings"
)

// anonymousEntry is an entry with no id, which is recognised by what it says and by the entries that share its link.
type anonymousEntry struct {
	version version
	series  *series
	// exactKey recognises it while nothing of it changes.
	exactKey string
	// titleKey recognises it after an edit to its text, and textKey after one to its title. They count only if mayBeEdit.
	titleKey, textKey string
	mayBeEdit         bool
	text              string
}

// newAnonymousEntry also adds the entry to its series.
func newAnonymousEntry(e entry, s *series, mayBeEdit bool) *anonymousEntry {
	a := &anonymousEntry{version: versionOf(e), series: s, mayBeEdit: mayBeEdit}
	a.exactKey = digest("exact", e.written.link, a.version.Content, e.Published)
	a.text = strings.TrimSpace(e.written.summary + e.written.content)
	a.titleKey = digest("title", e.written.link, e.Published, e.Title)
	a.textKey = digest("text", e.written.link, e.Published, a.text)
	s.versions = append(s.versions, a.version)
	s.last = a
	return a
}

// isNew reports whether the entry, whose item has the given key, has yet to be seen.
func (a *anonymousEntry) isNew(m Memory, key string) (bool, error) {
	seen, err := a.wasSeen(m, key)
	if err != nil {
		return false, err
	}
	if seen {
		return false, a.series.rememberAfter(m, a)
	}
	return true, nil
}

func (a *anonymousEntry) wasSeen(m Memory, key string) (bool, error) {
	if seen, err := seenAny(m, a.exactKey); seen || err != nil {
		return seen, err
	}
	change, err := a.series.sinceLastPoll(m)
	if err != nil {
		return false, err
	}
	switch {
	case change.arrived[a.version]:
		return false, nil
	case change.redated[a.version.Content]:
		return true, nil
	}
	if seen, err := seenAny(m, key); seen || err != nil {
		return seen, err
	}
	if !a.mayBeEdit {
		return false, nil
	}
	return a.isEdit(m)
}

// isEdit reports whether an entry of its date was seen that had its text, or its title and a text like its own.
func (a *anonymousEntry) isEdit(m Memory) (bool, error) {
	sample, seen, err := m.Note(a.titleKey)
	if err != nil {
		return false, err
	}
	if seen && resembles(a.text, strings.Fields(sample)) {
		return true, nil
	}
	if a.text == "" {
		return false, nil
	}
	return seenAny(m, a.textKey)
}

func (a *anonymousEntry) remember(m Memory) error {
	notes := map[string]string{
		a.exactKey: described, a.textKey: described, a.titleKey: strings.Join(sampleOf(a.text), " "),
	}
	for key, note := range notes {
		if err := m.SetNote(key, note); err != nil {
			return err
		}
	}
	return a.series.rememberAfter(m, a)
}

const (
	sampleWords = 32
	// longWord is the length, in bytes, below which a word says little about a text.
	longWord = 4
)

var (
	markup = regexp.MustCompile(`<[^>]*>|&\w+;`)
	// Numbers are no words, as counters change. In scripts without spaces, each character is one.
	word = regexp.MustCompile(`[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}]|\pL+`)
)

func wordsOf(text string) []string {
	return word.FindAllString(strings.ToLower(markup.ReplaceAllString(text, " ")), -1)
}

func checksum(word string) string { return fmt.Sprintf("%x", crc32.ChecksumIEEE([]byte(word))) }

// sampleOf returns the checksums of a text's first distinct words. Short ones count only if it has no others.
func sampleOf(text string) (sample []string) {
	words := wordsOf(text)
	hasLong := slices.ContainsFunc(words, func(w string) bool { return len(w) >= longWord })
	for _, w := range words {
		if len(sample) == sampleWords {
			break
		}
		if hasLong && len(w) < longWord {
			continue
		}
		if sum := checksum(w); !slices.Contains(sample, sum) {
			sample = append(sample, sum)
		}
	}
	return sample
}

// resembles reports whether a text and the one that a sample was taken of have half the words of the shorter in common.
func resembles(text string, sample []string) bool {
	shared := map[string]bool{}
	for _, w := range wordsOf(text) {
		if sum := checksum(w); slices.Contains(sample, sum) {
			shared[sum] = true
		}
	}
	return 2*len(shared) >= min(len(sample), len(sampleOf(text)))
}
