package search

import (
	"hash/fnv"
	"iter"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"leather/internal/base/textx"
	"leather/store"
)

// How text becomes terms is part of the store's format: a change here needs a migration that empties search_cursor.

const (
	// maxWordBytes is as much of a word as counts. It holds a SHA-256.
	maxWordBytes = 64
	// joiners hold the words of a compound together, as in INV-2041, 10.0.0.7 and ann@example.com.
	joiners = "-._/@"
	// These marks start the terms that are no words. No word has either.
	pairMark, fieldMark = "¦", "§"
	// softHyphen shows only at the end of a line, and parts no word.
	softHyphen = '\u00ad'
)

// word is one word of a text.
type word struct {
	// folded is the word without its case and its accents.
	folded     string
	start, end int
	// pair is the term for this word after the one before, if the two are joined. before is where that one starts.
	pair   string
	before int
}

// words splits a text. In a script that has no spaces, each character is a word and is joined to the next.
func words(text string) iter.Seq[word] {
	return func(yield func(word) bool) {
		var last word
		for at := 0; at < len(text); {
			end := wordEnd(text, at)
			if end == at {
				_, size := utf8.DecodeRuneInString(text[at:])
				at += size
				continue
			}
			w := word{folded: fold(text[at:end]), start: at, end: end}
			at = end
			if w.folded == "" {
				continue
			}
			if gap := text[last.end:w.start]; last.folded != "" && len(gap) <= 1 && strings.Contains(joiners, gap) {
				w.pair, w.before = pairMark+last.folded+pairMark+w.folded, last.start
			}
			if !yield(w) {
				return
			}
			last = w
		}
	}
}

// wordEnd returns where the word that starts at an offset ends, or that offset if none starts there.
func wordEnd(text string, start int) int {
	alone := false
	for i, r := range text[start:] {
		switch {
		case i == 0 && standsAlone(r):
			alone = true
		case i > 0 && r >= utf8.RuneSelf && (unicode.IsMark(r) || r == softHyphen):
		case alone || !isAlphanumeric(r) || standsAlone(r):
			return start + i
		}
	}
	return len(text)
}

func isAlphanumeric(r rune) bool { return unicode.IsLetter(r) || unicode.IsDigit(r) }

// standsAlone reports whether a character is a word by itself: an emoji, or a letter of a script whose words run together.
func standsAlone(r rune) bool {
	const firstThai, longVowel = '\u0e00', 'ー'
	if r < firstThai || r == utf8.RuneError {
		return false
	}
	return r == longVowel || unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar, unicode.So)
}

func fold(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return r >= utf8.RuneSelf }) {
		text = strings.Map(withoutAccents, cases.Fold().String(norm.NFKD.String(text)))
	}
	return textx.Head(strings.ToLower(text), maxWordBytes)
}

// plainLetters has the letters whose stroke or missing dot Unicode does not count as an accent.
var plainLetters = map[rune]rune{'ø': 'o', 'ł': 'l', 'đ': 'd', 'ħ': 'h', 'ı': 'i'}

// isAccent includes the vowel marks of Hebrew and Arabic, which most writing leaves out.
func isAccent(r rune) bool {
	const firstHebrew, lastArabic = '\u0590', '\u06ff'
	isVowel := r >= firstHebrew && r <= lastArabic && unicode.IsMark(r)
	return isVowel || r >= '\u0300' && r <= '\u036f' || unicode.Is(unicode.Variation_Selector, r)
}

// withoutAccents also drops the spaces and the punctuation that some letters decompose into.
func withoutAccents(r rune) rune {
	if plain, ok := plainLetters[r]; ok {
		return plain
	}
	if isAccent(r) || !isAlphanumeric(r) && !unicode.IsMark(r) && !standsAlone(r) {
		return -1
	}
	return r
}

// termsOf returns each term of a text once, as far as the store takes them.
func termsOf(text string) (terms []string) {
	seen, size := map[string]bool{"": true}, 0
	for w := range words(text) {
		for _, term := range [...]string{w.folded, w.pair} {
			if !seen[term] {
				seen[term] = true
				terms = append(terms, term)
				size += len(term)
			}
		}
		if size > store.MaxTermBytes {
			break
		}
	}
	return terms
}

// fieldTerm returns the term of the records that have a value in a field. It is a hash, so others may have it too.
func fieldTerm(field, value string) string {
	hash := fnv.New32a()
	hash.Write([]byte(field + "=" + value))
	return fieldMark + strconv.FormatUint(uint64(hash.Sum32()), 36)
}
