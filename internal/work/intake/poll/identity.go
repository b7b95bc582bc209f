package poll

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Memory holds the keys that one worker has seen, each with a note.
type Memory interface {
	Note(key string) (note string, seen bool, err error)
	SetNote(key, note string) error
}

// described is the note of a key that was stored together with its item's other keys.
// A store of format 3 has no notes, and knows most entries by their id or link alone.
const described = "described"

// fingerprintPrefix begins the note of a file that was queued. The rest is a digest of its content.
const fingerprintPrefix = "sha256:"

// IsFingerprint tells the note of a file that was queued from that of one in a baseline.
func IsFingerprint(note string) bool { return strings.HasPrefix(note, fingerprintPrefix) }

// IsNew reports whether an item has yet to be seen. Ask in the order of the batch.
func (it Item) IsNew(m Memory) (bool, error) {
	if it.Key == "" {
		return true, nil
	}
	if it.fingerprint != "" {
		note, seen, err := m.Note(it.Key)
		return !seen || IsFingerprint(note) && note != it.fingerprint, err
	}
	if it.label != "" {
		note, seen, err := m.Note(it.label)
		if err != nil {
			return false, err
		}
		if seen && note != described {
			// The bare label stands for one entry, which is taken to be the oldest that has it.
			it.traits = append(slices.Clip(it.traits), it.label)
			return false, it.Remember(m)
		}
	}
	if it.anonymous != nil {
		return it.anonymous.isNew(m, it.Key)
	}
	seen, err := seenAny(m, append([]string{it.Key}, it.aliases...)...)
	return !seen && err == nil, err
}

func seenAny(m Memory, keys ...string) (bool, error) {
	for _, key := range keys {
		_, seen, err := m.Note(key)
		if seen || err != nil {
			return seen, err
		}
	}
	return false, nil
}

// Remember stores an item's keys.
func (it Item) Remember(m Memory) error {
	if it.Key == "" {
		return nil
	}
	for _, key := range slices.Concat([]string{it.Key}, it.aliases, it.traits) {
		if err := m.SetNote(key, cmp.Or(it.fingerprint, described)); err != nil {
			return err
		}
	}
	if it.anonymous != nil {
		return it.anonymous.remember(m)
	}
	return nil
}

func (e entry) label() string { return cmp.Or(e.ID, e.written.link) }

func (e entry) hash() string { return digest(e.Title, e.written.summary, e.written.content) }

// identify returns an item with the keys of each entry. They must recognise it whichever entries
// stand beside it in a later poll. home is the feed's own link.
func identify(entries []entry, home string) []Item {
	keys, uses := distinctKeys(entries), map[string]int{}
	for _, e := range entries {
		uses[e.label()]++
	}
	items, first := make([]Item, len(entries)), map[string]string{}
	byLink, distinct := map[string]*series{}, map[string]bool{}
	for i, e := range entries {
		it := Item{Key: keys[i], label: e.label()}
		switch {
		case e.ID != "":
			it.aliases = []string{digest("entry", e.ID, e.written.link, e.hash())}
		case it.label != "":
			it.Key = it.label + " " + e.hash()
			it.traits = []string{it.label}
		}
		// Entries with no id and the same text are still two if they stand side by side with different dates or files.
		rest := digest(e.Published, fmt.Sprint(e.Enclosures))
		if other, taken := first[it.Key]; !taken {
			first[it.Key] = rest
		} else if other != rest && e.ID == "" {
			it.Key += " " + rest
		}
		if e.ID == "" && !distinct[it.Key] {
			distinct[it.Key] = true
			if byLink[it.label] == nil {
				byLink[it.label] = &series{key: digest("series", it.label)}
			}
			// With no date, an edit can be told from a new entry only where entries have links of their own.
			hasOwnLink := len(uses) > 1 && it.label != home
			mayBeEdit := it.label != "" && uses[it.label] == 1 && (e.Published != "" || hasOwnLink)
			it.anonymous = newAnonymousEntry(e, byLink[it.label], mayBeEdit)
		}
		items[i] = it
	}
	return items
}

// distinctKeys gives each entry its id, else its link, else a hash of its text.
// Where different entries share a key, the link is added, and then the hash.
func distinctKeys(entries []entry) []string {
	keys := make([]string, len(entries))
	for i, e := range entries {
		keys[i] = cmp.Or(e.label(), e.hash())
	}
	for _, detail := range []func(entry) string{func(e entry) string { return e.written.link }, entry.hash} {
		first, shared := map[string]string{}, map[string]bool{}
		for i, e := range entries {
			if other, ok := first[keys[i]]; ok && other != detail(e) {
				shared[keys[i]] = true
			}
			first[keys[i]] = detail(e)
		}
		for i, e := range entries {
			if shared[keys[i]] {
				keys[i] += " " + detail(e)
			}
		}
	}
	return keys
}
