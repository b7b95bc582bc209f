package feed

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReaderGoesOnFromWhereItWas(t *testing.T) {
	f := new(Feed)
	_, more := f.After(0)
	for range capacity + 10 {
		f.Publish(Event{})
	}
	select {
	case <-more:
	default:
		t.Error("the reader was not woken")
	}
	for after, first := range map[int64]int64{0: 11, 10: 11, capacity: capacity + 1} {
		events, _ := f.After(after)
		if len(events) != int(capacity+11-first) {
			t.Fatalf("after %d: %d events", after, len(events))
		}
		for i, e := range events {
			if e.Seq != first+int64(i) {
				t.Fatalf("after %d: event %d has number %d", after, i, e.Seq)
			}
		}
	}
	if oldest, newest, _ := f.Span(); oldest != 11 || newest != capacity+10 {
		t.Errorf("the span is %d to %d", oldest, newest)
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	f := new(Feed)
	f.Publish(Event{Payload: Payload{Text: strings.Repeat("€", maxTextBytes)}})
	events, _ := f.After(0)
	if text := events[0].Payload.Text; !utf8.ValidString(text) || len(text) > maxTextBytes+len("…") {
		t.Errorf("got %d bytes, valid: %v", len(text), utf8.ValidString(text))
	}
}
