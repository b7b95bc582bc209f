package main

import (
	"strings"
	"testing"
)

func TestOnlyThePrefixSharedWithTheLastPromptIsCached(t *testing.T) {
	m := &meteredModel{}
	shared := strings.Repeat("s", 10*bytesPerToken)
	for _, prompt := range []string{shared + "1111", shared + "2222", "3333" + shared, shared + "1111"} {
		m.charge(prompt)
	}
	if got, want := m.total(), (bill{calls: 4, promptTokens: 44, cachedTokens: 10}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestALineThatIsSplitBetweenPromptsIsNotRead(t *testing.T) {
	m := &meteredModel{}
	m.charge("first\nsec")
	m.charge("ond\n")
	if got := m.readPercent("first\nsecond\n"); got != 50 {
		t.Errorf("got %v%%, want 50%%", got)
	}
}
