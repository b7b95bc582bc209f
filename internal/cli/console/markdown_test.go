package console

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestMarkdownIsLaidOut(t *testing.T) {
	const table = "| Name | Count | Remark |\n|---|--:|---|\n| 日本 | 7 | one two three four |\n"
	for name, c := range map[string]struct {
		source  string
		columns int
		color   bool
		want    string
	}{
		"styles":           {"# A\n\n**b *c*** `d`", 40, true, "<1;4>A<0>\n\n<1>b <0><1;3>c<0> <36>d<0>\n"},
		"marks for styles": {"A\n=\n\n__b__ ~~c~~ `d`\n\n```\ne\n```", 40, false, "# A\n\n**b** ~~c~~ `d`\n\n    e\n"},
		"a list":           {"9. one two three four\n   - five\n10. x", 16, false, "9. one two three\n   four\n   • five\n10. x\n"},
		"a quote":          {"> one two three four", 12, false, "│ one two\n│ three four\n"},
		"whole code":       {"```go\n\tone two three four\n```", 10, true, "<36>\tone two three four<0>\n"},
		"a link":           {"[a](https://example.org/x) www.example.org", 12, false, "a\n(https://example.org/x)\nwww.example.org\n"},
		"a sum":            {"2*3*4", 40, true, "2*3*4\n"},
		"a number":         {"42.", 40, true, "42.\n"},
		"HTML":             {"a <b>c</b>", 40, true, "a <b>c</b>\n"},
		"JSON":             {`{"a": "*b* \"c\""}`, 10, true, `{"a": "*b* \"c\""}` + "\n"},
		"a BOM and CRLF":   {"\ufeff- a\r\n- b\r\n", 40, true, "• a\n• b\n"},
		"a table":          {table, 40, false, "Name  Count  Remark\n────  ─────  ──────────────────\n日本      7  one two three four\n"},
		"a table, wrapped": {table, 23, false, "Name  Count  Remark\n────  ─────  ──────────\n日本      7  one two\n             three four\n"},
		"a table, listed":  {table, 16, false, "Name: 日本\nCount: 7\nRemark: one two\nthree four\n"},
	} {
		got := Markdown{Columns: c.columns, Color: c.color}.Render(c.source, "")
		if diff := cmp.Diff(c.want, styles.ReplaceAllString(got, "<$1>")); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

var styles = regexp.MustCompile("\x1b\\[([0-9;]+)m")

func FuzzMarkdownCannotSteerATerminal(f *testing.F) {
	for _, control := range []string{"\x1b[2J", "&#27;[31m", "&#x9b;2J", "\x1b]52;c;eA==\a", "&#13;", "\u202e", "\x9b"} {
		for _, place := range []string{"%s", "# %s", "`%s`", "```\n%s", "[a](<%s>)", "![%s](a)", "a|b\n-|-\n%s|c", "<p>%s", "{%s", "[a]: %s"} {
			f.Add(fmt.Sprintf(place, control), 20)
		}
	}
	f.Add("> - | a |\n>   |---|\n>   | 日 |\n\n***", 0)
	f.Fuzz(func(t *testing.T, source string, columns int) {
		if got := (Markdown{Columns: columns % 200}).Render(source, ""); got != Plain(got) {
			t.Errorf("%q gives %q", source, got)
		}
	})
}

// terminal follows the few controls that a stream writes. Lines that have scrolled off it are out of the cursor's reach.
type terminal struct {
	lines            []string
	row, top, height int
}

var controls = regexp.MustCompile("\r\x1b\\[K|\x1b\\[A\x1b\\[K|\n|[^\r\n\x1b]+|\x1b")

func (t *terminal) Write(data []byte) (int, error) {
	for _, part := range controls.FindAllString(string(data), -1) {
		switch part {
		case "\n":
			t.row++
			t.lines = append(t.lines[:t.row], "")
			t.top = max(t.top, t.row-t.height+1)
		case "\x1b[A\x1b[K":
			t.row = max(t.row-1, t.top)
			t.lines[t.row] = ""
		case eraseRow:
			t.lines[t.row] = ""
		default:
			t.lines[t.row] += part
		}
	}
	return len(data), nil
}

func (t *terminal) String() string { return strings.Join(t.lines[:t.row+1], "\n") }

func newStream(columns, height int) (*MarkdownStream, *terminal) {
	screen := &terminal{lines: []string{""}, height: height}
	return &MarkdownStream{Out: screen, Size: func() (int, int) { return columns + echoColumns, height }}, screen
}

func TestAStreamEndsAsTheWholeTextIsRendered(t *testing.T) {
	source := "Title\n=====\n\nSome **bold words** that go on.\n\n1. one\n\n   more\n\n1. two\n\n```\n" +
		strings.Repeat("a long line of code # that wraps\n\n", 8) + "```\n\n| a | b |\n|---|---|\n" +
		strings.Repeat("| x | y |\n", 8) + "| wider than the rest | 日本語 |\n\n> The end."
	for _, size := range [][2]int{{80, 24}, {20, 4}, {3, 1}} {
		for _, step := range []int{1, 7, len(source)} {
			stream, screen := newStream(size[0], size[1])
			stream.Label = "a"
			for runes := []rune(source); len(runes) > 0; runes = runes[min(step, len(runes)):] {
				stream.Add(string(runes[:min(step, len(runes))]))
			}
			stream.End()
			if diff := cmp.Diff(Markdown{Columns: size[0], Label: "a"}.Render(source, ""), screen.String()); diff != "" {
				t.Errorf("at %v, by %d: %s", size, step, diff)
			}
		}
	}
}

func TestAStreamShowsEachWordAtOnceAndMakesWayForANote(t *testing.T) {
	stream, screen := newStream(40, 24)
	stream.Add("- on")
	if got := screen.String(); got != "• on" {
		t.Errorf("the screen has %q", got)
	}
	stream.Interrupt(func() { fmt.Fprintln(screen, "note") })
	stream.Add("e\n- two")
	if got := screen.String(); got != "note\n• one\n• two" {
		t.Errorf("the screen has %q", got)
	}
}

func TestAStreamKeepsTheAddressOfAnEarlierReference(t *testing.T) {
	stream, screen := newStream(40, 24)
	stream.Add("See [a][1].\n\nMore.\n\n[1]: https://example.org\n")
	stream.End()
	if !strings.Contains(screen.String(), "https://example.org") {
		t.Errorf("the screen has %q", screen)
	}
}
