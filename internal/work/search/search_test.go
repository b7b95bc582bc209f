package search

import (
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"leather/store"
)

// marked returns the snippet that a search finds in a text, with brackets around its matches, or "".
// It fails if the index would not have named that text.
func marked(t *testing.T, typed, text string) string {
	t.Helper()
	q, err := Parse(typed)
	if err != nil {
		return ""
	}
	text = legible(text)
	snippet, found := q.Snippet(text)
	terms := termsOf(text)
	lacks := func(want store.Term) bool {
		return !slices.ContainsFunc(terms, func(term string) bool {
			return term == want.Text || want.Prefix && strings.HasPrefix(term, want.Text)
		})
	}
	if indexed := !slices.ContainsFunc(q.terms, lacks); indexed != found {
		t.Errorf("%q in %q: the index says %v, and the snippet %v", typed, text, indexed, found)
	}
	var out strings.Builder
	for _, part := range snippet {
		if part.Match {
			part.Text = "[" + part.Text + "]"
		}
		out.WriteString(part.Text)
	}
	return out.String()
}

var searches = []struct{ typed, text, want string }{
	{"invoice", "Two INVOICES are due.", "Two [INVOICES] are due."},
	{"due invoice", "The invoice\r\n\tis due", "The [invoice] is [due]"},
	{"invoice paid", "The invoice is due", ""},
	{"voice", "The invoice", ""},
	{"in", "The invoice", ""},
	{"204", "Order 2041", ""},
	{"inv-2041", "See INV-2041.", "See [INV-2041]."},
	{"inv-2041", "inv 7 and 2041", ""},
	{"2041", "See INV-2041.", "See INV-[2041]."},
	{"ann@example.com", "From <ann@example.com>", "From <[ann@example.com]>"},
	{"cafe strasse", "CAFÉ in der Straße", "[CAFÉ] in der [Straße]"},
	{"cafe\u0301", "un café", "un [café]"},
	{"οδος", "Η ΟΔΌΣ", "Η [ΟΔΌΣ]"},
	{"счёт", "Ваш СЧЁТ", "Ваш [СЧЁТ]"},
	{"lodz soren", "Søren in ŁÓDŹ", "[Søren] in [ŁÓDŹ]"},
	{"ışık", "IŞIK", "[IŞIK]"},
	{"محمد", "مُحَمَّد", "[مُحَمَّد]"},
	{"שלום", "שָׁלוֹם", "[שָׁלוֹם]"},
	{"rechnung", "Rech\u00adnung", "[Rech\u00adnung]"},
	{"請求書", "今月の請求書を送ります", "今月の[請求書]を送ります"},
	{"東京", "京都の東", ""},
	{"猫", "我的猫很好", "我的[猫]很好"},
	{"서울", "서울에서 만나요", "[서울]에서 만나요"},
	{"ภาษา", "พูดภาษาไทย", "พูด[ภาษา]ไทย"},
	{"abc", "型番ＡＢＣです", "型番[ＡＢＣ]です"},
	{"🔥", "on 🔥 again", "on [🔥] again"},
	{"zürich two", `{"city":"Z\u00fcrich\ntwo"}`, `{"city":"[Zürich] [two]"}`},
	{`"cats" OR dogs*`, "cats or dogs", "[cats] [or] [dogs]"},
	{"cats OR dogs", "cats", ""},
	{"NOT cats -dogs", "not cats, dogs", "[not] [cats], [dogs]"},
	{`'); NEAR(x:y) & !z\`, "near x y z", "[near] [x] [y] [z]"},
	{"red", "\x1b[31m red \u202e text", "[31m [red] text"},
	{"after", "before " + strings.Repeat("QUJD", 30) + " after", "before … [after]"},
	{"needle", strings.Repeat("hay ", 500) + "needle", "…hay hay hay hay hay [needle]"},
}

func TestWhatASearchFinds(t *testing.T) {
	for _, c := range searches {
		if got := marked(t, c.typed, c.text); got != c.want {
			t.Errorf("%q in %q is %q, want %q", c.typed, c.text, got, c.want)
		}
	}
}

func FuzzSearch(f *testing.F) {
	for _, c := range searches {
		f.Add(c.typed, c.text)
	}
	f.Fuzz(func(t *testing.T, typed, text string) {
		if snippet := marked(t, typed, text); !utf8.ValidString(snippet) {
			t.Errorf("the snippet is not UTF-8: %q", snippet)
		}
		isSyntax := func(r rune) bool { return r < utf8.RuneSelf && (r < '0' || r > '9') && (r < 'a' || r > 'z') }
		for _, term := range termsOf(typed) {
			if strings.ContainsFunc(term, isSyntax) {
				t.Errorf("the term %q could be taken for syntax", term)
			}
		}
	})
}
