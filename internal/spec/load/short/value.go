package short

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/internal/spec/load/node"
)

var (
	property    = regexp.MustCompile(`^(?:&([\w-]+)|!!(?:str|int|float|bool|map|seq))(?:\s+|$)`)
	alias       = regexp.MustCompile(`^\*([\w-]+)(\s+#.*|\s*)$`)
	blockHeader = regexp.MustCompile(`^[|>][-+1-9]{0,2}(\s+#.*|\s*)$`)
	lineEnd     = regexp.MustCompile(`^(\s+#.*|\s*)$`)
	notPlain    = regexp.MustCompile(`^[*&!|>@%,\[\]{}"'` + "`" + `]|^[-?](\s|$)|:(\s|$)`)
	// Any other escape is taken for part of a regular expression or a path.
	usualEscape = regexp.MustCompile(`\\([\\"nrt \n]|u[[:xdigit:]]{4}|U[[:xdigit:]]{8})`)
	inQuotes    = regexp.MustCompile(`^(?:"(.*)"|'(.*)')(?:\s+#.*|\s*)$`)

	anyComment    = regexp.MustCompile(`(^|\s)#.*`)
	spacedComment = regexp.MustCompile(`(^|\s)#(\s.*|$)`)
	asideComment  = regexp.MustCompile(`(^|\s\s)#(\s.*|$)`)
)

// value rewrites the rest of the current line, and the lines that continue it.
func (w *rewriter) value(head, text string) {
	for m := property.FindStringSubmatch(text); m != nil; m = property.FindStringSubmatch(text) {
		w.anchors[m[1]] = true
		head += " " + strings.TrimSpace(m[0])
		text = text[len(m[0]):]
		if len(head) > maxHeadBytes {
			break
		}
	}
	if w.uncomment(text) == "" {
		w.lines[w.at] = head
		return
	}
	w.top().open = false
	m := alias.FindStringSubmatch(text)
	switch {
	case m != nil && w.anchors[m[1]]:
		w.keep(head, text, w.at)
	case blockHeader.MatchString(text):
		w.block(head, text)
	case text[0] == '"' || text[0] == '\'':
		w.quoted(head, text)
	case text[0] == '[' || text[0] == '{':
		w.flow(head, text)
	default:
		w.plain(head, text)
	}
}

// maxHeadBytes ends a run of anchors and tags, of which YAML allows two.
const maxHeadBytes = 1024

// uncomment cuts the comment from an unquoted value. Where classic leather has
// no comments, a # that reads as part of the text stays.
func (w *rewriter) uncomment(text string) string {
	if !strings.Contains(text, "#") {
		return strings.TrimRight(text, " \t")
	}
	comment, top := anyComment, w.top()
	switch {
	case top.list && top.key == "prompts", w.keepsHash && node.IsProse(top.key):
		comment = asideComment
	case w.keepsHash && len(w.levels) > 1 && slices.Contains([]string{"query", "body", "headers"}, w.levels[len(w.levels)-2].key):
		comment = spacedComment
	}
	return strings.TrimRight(comment.ReplaceAllString(text, ""), " \t")
}

// keep leaves a value that ends on line last as it is, but for its indentation.
func (w *rewriter) keep(head, text string, last int) {
	w.lines[w.at] = head + " " + text
	for w.at < last {
		w.at++
		w.lines[w.at] = pad("", w.top().indent+2) + strings.TrimLeft(w.lines[w.at], " \t")
	}
}

// literal replaces a value that ends on line last with a string.
func (w *rewriter) literal(head, text string, last int) {
	w.lines[w.at] = head + " " + strconv.Quote(text)
	clear(w.lines[w.at+1 : last+1])
	w.at = last
}

func (w *rewriter) block(head, header string) {
	first, margin := w.at+1, -1
	style := strings.Fields(header)[0]
	if i := strings.IndexAny(style, "123456789"); i >= 0 {
		margin = w.top().column + int(style[i]-'0')
		style = style[:i] + style[i+1:]
	}
	end := first
	for ; end < len(w.lines); end++ {
		column, text := indentation(w.lines[end])
		if text == "" {
			continue
		}
		if column <= w.top().column || text[0] == '#' && column < margin {
			break
		}
		// A tab after the spaces that indent the block belongs to the text.
		if spaces := len(w.lines[end]) - len(strings.TrimLeft(w.lines[end], " ")); spaces > w.top().column {
			column = spaces
		}
		if margin < 0 || column < margin {
			margin = column
		}
	}
	w.lines[w.at] = head + " " + style + "2"
	for i := first; i < end; i++ {
		w.lines[i] = pad("", w.top().indent+2) + outdent(w.lines[i], margin)
	}
	w.at = end - 1
}

func outdent(line string, columns int) string {
	for columns > 0 && line != "" && (line[0] == ' ' || line[0] == '\t') {
		width, _ := indentation(line[:1])
		columns, line = columns-width, line[1:]
	}
	return line
}

func (w *rewriter) quoted(head, text string) {
	source, last, rest, closed := w.span(text)
	stripped := inQuotes.FindStringSubmatch(text)
	switch whole := closed && lineEnd.MatchString(rest); {
	case whole && (text[0] == '\'' || last > w.at || !strings.Contains(usualEscape.ReplaceAllString(source, ""), `\`)):
		w.keep(head, text, last)
	case whole:
		w.report.Warnf(w.at+1, w.top().key, "its backslashes are kept as typed, which YAML would not do; use single quotes")
		w.literal(head, source[1:len(source)-1], last)
	case stripped != nil:
		w.invalid(w.top().key, "use the other kind of quotes around the value")
		w.literal(head, stripped[1]+stripped[2], w.at)
	case closed && last == w.at:
		w.plain(head, text)
	default:
		w.unclosed(head, "the quote is never closed")
	}
}

func (w *rewriter) flow(head, text string) {
	source, last, rest, closed := w.span(text)
	if !closed && balanced(text) {
		// An apostrophe in the text is no quote.
		source = w.uncomment(text)
		last, rest, closed = w.at, "", true
	}
	var fault error
	if closed {
		fault = yaml.Unmarshal([]byte(source), new(yaml.Node))
	}
	switch {
	case !closed:
		w.unclosed(head, "the bracket is never closed")
	case strings.HasPrefix(text, "{{") || !lineEnd.MatchString(rest) && last == w.at:
		w.plain(head, text)
	case last > w.at:
		w.keep(head, text, last)
	case fault == nil || strings.Contains(fault.Error(), "unknown anchor") && len(w.anchors) > 0:
		w.sources[w.at+1] = source
		w.keep(head, text, last)
	default:
		w.plain(head, text)
	}
}

func balanced(text string) bool {
	return strings.Count(text, "[") == strings.Count(text, "]") && strings.Count(text, "{") == strings.Count(text, "}")
}

// unclosed refuses a value that looks cut short, although classic leather
// would take it: a half-written file must not go live.
func (w *rewriter) unclosed(head, message string) {
	w.refuse(w.top().key, message)
	w.lines[w.at] = head
}

// span finds the end of the quoted or bracketed value that text starts. It
// returns the value's source, its last line, and what follows it there.
func (w *rewriter) span(text string) (source string, last int, rest string, closed bool) {
	var (
		seen     strings.Builder
		quote    byte
		depth    int
		previous = byte(',')
	)
	for last = w.at; w.scanned < maxScanBytes; text = w.lines[last] {
		w.scanned += len(text) + 1
		for i := 0; i < len(text); i++ {
			switch c := text[i]; {
			case quote == '"' && c == '\\', quote == '\'' && strings.HasPrefix(text[i:], "''"):
				i++
			case quote != 0:
				if c == quote {
					quote = 0
				}
			case c == '#' && (i == 0 || text[i-1] == ' '):
				i = len(text)
				continue
			case (c == '"' || c == '\'') && strings.IndexByte(",:[{", previous) >= 0:
				quote = c
			case c == '[' || c == '{':
				depth++
			case c == ']' || c == '}':
				depth--
			}
			if quote == 0 && depth == 0 {
				return seen.String() + text[:i+1], last, text[i+1:], true
			}
			if i < len(text) && text[i] != ' ' && text[i] != '\t' {
				previous = text[i]
			}
		}
		seen.WriteString(text + "\n")
		last++
		if last == len(w.lines) {
			break
		}
	}
	return "", w.at, "", false
}

// maxScanBytes bounds the search for closing brackets in a file of open ones.
const maxScanBytes = 4 * node.MaxBytes

func (w *rewriter) plain(head, text string) {
	var joined strings.Builder
	joined.WriteString(w.uncomment(text))
	last, top := w.at, w.top()
	for i := w.at + 1; i < len(w.lines); i++ {
		column, more := indentation(w.lines[i])
		if more == "" {
			continue
		}
		entry := plainKey.MatchString(more) && (!top.list || top.key != "prompts") || top.list && dash.MatchString(more)
		if column <= top.column || more[0] == '#' || entry {
			break
		}
		if i == last+1 {
			joined.WriteByte(' ')
		}
		joined.WriteString(strings.Repeat("\n", i-last-1) + w.uncomment(more))
		last = i
	}
	text = joined.String()
	switch {
	case notPlain.MatchString(text):
		w.invalid(top.key, "put the value in quotes")
		w.literal(head, text, last)
	case last > w.at || strings.Contains(text, "#") || strings.ContainsFunc(text, unprintable):
		w.literal(head, text, last)
	default:
		w.keep(head, text, last)
	}
}

func unprintable(r rune) bool { return !strconv.IsPrint(r) }
