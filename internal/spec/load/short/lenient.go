package short

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"leather/internal/spec/load/node"
)

// Parse reads text as classic leather's users write it, and returns the
// documents that are maps. Each line is first rewritten as the YAML that its
// author meant, on the same line number, so that all of real YAML works too.
// A line that cannot be read is reported and left out.
func Parse(text string, form Form, r *node.Report) []*yaml.Node {
	w := &rewriter{
		lines: strings.Split(strings.TrimSuffix(text, "\n"), "\n"), report: r,
		keepsHash: form&(Skill|Tool|Toolset|Curing) != 0,
		anchors:   map[string]bool{}, sources: map[int]string{},
	}
	w.reset()
	for w.at = 0; w.at < len(w.lines); w.at++ {
		w.line()
	}
	var docs []*yaml.Node
	for _, doc := range node.Parse(strings.Join(w.lines, "\n")+"\n", true, r) {
		if !node.IsMap(doc) {
			r.Errorf(doc.Line, "", "expected lines of the form key: value")
			continue
		}
		w.keepSources(doc)
		docs = append(docs, doc)
	}
	return docs
}

// rewriter changes lines in place.
type rewriter struct {
	lines     []string
	at        int
	report    *node.Report
	keepsHash bool
	tabs      bool // they have been warned about
	scanned   int  // bytes searched for closing quotes and brackets
	levels    []level
	anchors   map[string]bool
	sources   map[int]string // one-line flow values, by line number
}

// level is a map or a list that later lines can add to.
type level struct {
	column int // as typed
	indent int // as rewritten
	list   bool
	key    string // a map's latest key, or the key that holds a list
	open   bool   // the latest entry has no value yet
}

// rank orders levels: a list is inside a key that starts in its own column.
func (l level) rank() int {
	if l.list {
		return 2*l.column + 1
	}
	return 2 * l.column
}

func (w *rewriter) reset()      { w.levels = []level{{column: -1, indent: -2, open: true}} }
func (w *rewriter) top() *level { return &w.levels[len(w.levels)-1] }

var (
	marker   = regexp.MustCompile(`^(---|\.\.\.)(\s|$)|^%(YAML|TAG) `)
	dash     = regexp.MustCompile(`^-(\s+|$)`)
	spaced   = regexp.MustCompile(`^("[^"]*"|'[^']*'|[^\s"'\[\]{}#&*!|>@%:,?` + "`" + `][^#]*?)\s*:(\s+|$)`)
	tight    = regexp.MustCompile(`^([A-Za-z_][\w.-]*):([^\s/]|/[^/])`)
	plainKey = regexp.MustCompile(`^[\w.-]+:(\s|$)`)

	// A colon in an item of these lists is text.
	textLists = []string{"prompts", "args", "tags", "skills", "toolsets", "hide_types"}
	// An item of these lists may start with key:value.
	mapLists = []string{"tools", "servers", "env", "instances", "output", "extract", "webhooks", "routes", "backends"}
)

// indentation returns the column at which line's text starts, and that text.
// A tab is as wide as the "- " that it may have to line up with.
func indentation(line string) (column int, text string) {
	text = strings.TrimLeft(line, " \t")
	lead := line[:len(line)-len(text)]
	return len(lead) + strings.Count(lead, "\t"), text
}

func (w *rewriter) line() {
	column, text := indentation(w.lines[w.at])
	switch {
	case text == "" || text[0] == '#':
		w.lines[w.at] = ""
		return
	case marker.MatchString(w.lines[w.at]):
		w.reset()
		return
	case column == 0 && strings.HasPrefix(text, "```"):
		w.refuse("", "this is not YAML; remove the Markdown fence")
		return
	case !w.tabs && column > len(w.lines[w.at])-len(text):
		w.tabs = true
		w.invalid("", "indent with spaces, not tabs")
	}
	var head string
	for lead := dash.FindString(text); lead != ""; lead = dash.FindString(text) {
		if !w.enter(level{column: column, list: true}) {
			return
		}
		head = pad(head, w.top().indent) + "-"
		column += len(lead)
		text = text[len(lead):]
	}
	key, value, ok := w.splitKey(text, head != "")
	switch {
	case ok && !w.enter(level{column: column}):
		return
	case ok:
		w.top().key = strings.Trim(key, `"'`)
		head = pad(head, w.top().indent) + key + ":"
	case head == "" && (!w.top().open || column <= w.top().column || len(w.levels) == 1 && text[0] != '{'):
		w.refuse("", "expected a line of the form key: value")
		return
	case head == "":
		head = pad("", w.top().indent+1)
	}
	w.value(head, value)
}

func pad(head string, width int) string { return head + strings.Repeat(" ", max(width-len(head), 0)) }

// splitKey returns the key that text starts with, if any, and the rest.
func (w *rewriter) splitKey(text string, item bool) (key, value string, ok bool) {
	if item && slices.Contains(textLists, w.top().key) {
		return "", text, false
	}
	if m := tight.FindStringSubmatch(text); m != nil && (!item || slices.Contains(mapLists, w.top().key)) {
		// In `a:b:` and `a:b: c`, the key is a:b, as YAML has it.
		if word, _, _ := strings.Cut(text, " "); !strings.HasSuffix(word, ":") || node.IsProse(m[1]) {
			w.invalid(m[1], "put a space after the colon")
			return m[1], strings.TrimSpace(text[len(m[1])+1:]), true
		}
	}
	if m := spaced.FindStringSubmatch(text); m != nil {
		return m[1], text[len(m[0]):], true
	}
	return "", text, false
}

// enter makes the level of a new entry the top one. An entry that lines up
// with nothing joins the nearest level of its sort.
func (w *rewriter) enter(entry level) bool {
	keep := len(w.levels)
	for w.levels[keep-1].rank() > entry.rank() {
		keep--
	}
	same := func(l level) bool { return l.list == entry.list }
	switch outer := w.levels[keep-1]; {
	case outer.rank() == entry.rank():
	case keep > node.MaxDepth:
		w.refuse("", fmt.Sprintf("values are nested deeper than the limit of %d levels", node.MaxDepth))
		return false
	case keep == len(w.levels) && outer.open:
		entry.indent, entry.key = outer.indent+2, outer.key
		w.levels = append(w.levels, entry)
		keep++
	default:
		if i := slices.IndexFunc(w.levels[keep:], same); i >= 0 {
			keep += i + 1
		} else if entry.list && !outer.list && w.levels[max(keep-2, 0)].list {
			keep--
		} else if !same(outer) || keep == 1 {
			w.refuse("", "this line does not belong to the one above; check its indentation")
			return false
		}
		w.levels[keep-1].column = entry.column
		w.invalid("", "line this up with the entries above")
	}
	w.levels = w.levels[:keep]
	w.top().open = true
	return true
}

func (w *rewriter) invalid(key, advice string) {
	w.report.Warnf(w.at+1, key, "is not valid YAML, and is read as classic leather reads it; %s", advice)
}

func (w *rewriter) refuse(key, message string) {
	w.report.Errorf(w.at+1, key, "%s", message)
	w.lines[w.at] = ""
}

// keepSources gives each one-line flow value its source, in case it is text.
func (w *rewriter) keepSources(n *yaml.Node) {
	for _, child := range n.Content {
		if child.Style&yaml.FlowStyle != 0 {
			child.Value = w.sources[child.Line]
		} else {
			w.keepSources(child)
		}
	}
}
