package search

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"leather/store"
)

const (
	maxQueryBytes = 500
	// shortestPrefix is the length from which a word also finds those that start with it.
	shortestPrefix = 3
)

// KindField is the field that holds a record's kind, for [Query.IndexTerms].
const KindField = "kind"

// Query is the words that a text must all have. It has no syntax: any other character only parts words, or joins them.
type Query struct{ terms []store.Term }

// Parse reads what a user has typed.
func Parse(text string) (q Query, err error) {
	if len(text) > maxQueryBytes {
		return q, fmt.Errorf("a search is at most %d bytes long", maxQueryBytes)
	}
	typed := slices.Collect(words(norm.NFC.String(text)))
	for i, w := range typed {
		// A pair implies both its words, and only the end of a compound may be left open.
		goesOn := i+1 < len(typed) && typed[i+1].pair != ""
		term := store.Term{Text: w.folded, Prefix: !goesOn && findsLonger(w.folded)}
		if w.pair != "" {
			term.Text = w.pair
		} else if goesOn {
			continue
		}
		if !slices.Contains(q.terms, term) {
			q.terms = append(q.terms, term)
		}
	}
	if len(q.terms) == 0 {
		return q, errors.New("give a word, a number or the start of an id to search for")
	}
	return q, nil
}

// findsLonger reports whether a word also finds those that start with it, as invoice finds invoices. A number finds only itself.
func findsLonger(folded string) bool {
	first, _ := utf8.DecodeRuneInString(folded)
	return !standsAlone(first) && utf8.RuneCountInString(folded) >= shortestPrefix && strings.ContainsFunc(folded, unicode.IsLetter)
}

// IndexTerms returns what to ask the index for, to get the records that also have some values in their fields.
// It may give a few that have other values.
func (q Query) IndexTerms(fields map[string]string) []store.Term {
	terms := slices.Clone(q.terms)
	for field, value := range fields {
		terms = append(terms, store.Term{Text: fieldTerm(field, value)})
	}
	return terms
}

// matchStart reports whether a term is found at a word, and where in the text that match starts.
func matchStart(term store.Term, w word) (start int, found bool) {
	text, start := w.folded, w.start
	if strings.HasPrefix(term.Text, pairMark) {
		text, start = w.pair, w.before
	}
	return start, text == term.Text || term.Prefix && strings.HasPrefix(text, term.Text)
}
