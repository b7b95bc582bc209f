package poll

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mmcdole/gofeed"
)

// readFeed adds every entry, oldest first. Dates only order them: feeds edit
// dates and insert entries in the past.
func (b *Batch) readFeed(text string, base linkBase) error {
	feed, err := parseFeed(withoutIllegalCharacters(text))
	if err != nil {
		return err
	}
	base = base.orElse(feed.Link)
	var entries []entry
	for _, item := range slices.Backward(feed.Items) { // By custom the newest is first.
		entries = append(entries, newEntry(feed, item, base))
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(a.Published, b.Published) })

	seen := map[string]bool{}
	for i, item := range identify(entries, strings.TrimSpace(feed.Link)) {
		item.entry, item.Details = &entries[i], entries[i].details()
		item.Payload, err = encode(entries[i])
		if err != nil {
			return err
		}
		b.add(seen, item)
	}
	return nil
}

var characterOrCDATA = regexp.MustCompile(`(?s)<!\[CDATA\[.*?\]\]>|&#(?:[0-9]+|x[0-9a-fA-F]+);`)

// withoutIllegalCharacters drops the characters that XML forbids, such as &#8;, for one of which the parser refuses a whole feed.
func withoutIllegalCharacters(text string) string {
	if strings.HasPrefix(text, "{") {
		return text
	}
	text = strings.NewReplacer("\uFFFE", "", "\uFFFF", "").Replace(text)
	return characterOrCDATA.ReplaceAllStringFunc(text, func(found string) string {
		digits, base := strings.Trim(found, "&#;"), 10
		if digits[0] == 'x' {
			digits, base = digits[1:], 16
		}
		code, err := strconv.ParseUint(digits, base, 32)
		isControl := code < ' ' && code != '\t' && code != '\n' && code != '\r'
		if err == nil && (isControl || code == 0xFFFE || code == 0xFFFF) {
			return ""
		}
		return found
	})
}

const maxFeedDepth = 10_000

// parseFeed keeps a feed from ending the process: the parser panics on some, such as one with a null author.
func parseFeed(text string) (feed *gofeed.Feed, err error) {
	if tooDeep(text) {
		return nil, fmt.Errorf("its elements are nested deeper than the limit of %d levels", maxFeedDepth)
	}
	defer func() {
		if recover() != nil {
			err = errors.New("it is malformed, perhaps with a null in a list")
		}
	}()
	return gofeed.NewParser().ParseString(text)
}

// tooDeep guards the feed parser, which recurses without a limit. Like that, it passes over control characters.
func tooDeep(text string) bool {
	decoder := xml.NewDecoder(strings.NewReader(strings.Map(func(r rune) rune { return max(r, ' ') }, text)))
	decoder.Strict = false
	for depth := 0; depth <= maxFeedDepth; {
		token, _ := decoder.Token()
		switch token.(type) {
		case nil:
			return false
		case xml.StartElement:
			depth++
		case xml.EndElement:
			depth--
		}
	}
	return true
}
