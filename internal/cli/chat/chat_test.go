package chat

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"leather/api"
	"leather/internal/agent"
	"leather/internal/base/secret"
	"leather/internal/base/textx"
)

func TestStreamedText(t *testing.T) {
	for name, c := range map[string]struct {
		texts []string
		want  string
	}{
		"is written once":                  {[]string{"He", "Hello", "Hello"}, "Hello\n"},
		"starts anew if it is replaced":    {[]string{"From one", "Else"}, "From one\nElse\n"},
		"cannot steer the terminal":        {[]string{"a\x1b", "a\x1b[2J"}, `a\u001b[2J` + "\n"},
		"never shows a part of a secret":   {[]string{"it is sk-12", "it is sk-123456", "it is [redacted]"}, "it is [redacted]\n"},
		"ends whole if it only looked one": {[]string{"it is sk-12"}, "it is sk-12\n"},
	} {
		t.Run(name, func(t *testing.T) {
			var out strings.Builder
			secrets := new(secret.Resolver)
			secrets.Remember("sk-1234567890")
			v := NewView(&out, io.Discard, secrets, Detail{})
			for _, text := range c.texts {
				v.Stream(text)
			}
			v.Watch(&api.Run{}, agent.Event{Kind: agent.EventReply})
			if diff := cmp.Diff(c.want, out.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestAPasteIsOneMessageHoweverItArrives(t *testing.T) {
	const typed = "see " + pasteStart + "a\rb\tc\r" + pasteEnd + " and " + pasteStart + "short" + pasteEnd + "\x1b[A\r"
	for _, terminal := range []io.Reader{strings.NewReader(typed), iotest.OneByteReader(strings.NewReader(typed))} {
		k := newKeys(terminal)
		k.ctx.Store(new(context.Background()))
		got, err := io.ReadAll(k)
		if want := "see [paste 1: 2 lines] and short\x1b[A\r"; err != nil || string(got) != want {
			t.Errorf("keys are %q, %v; want %q", got, err, want)
		}
		if got, want := k.expand("see [paste 1: 2 lines]"), "see a\nb\tc"; got != want {
			t.Errorf("message is %q, want %q", got, want)
		}
	}
}

func TestTheCursorReturnsToItsPlace(t *testing.T) {
	for name, c := range map[string]struct {
		line         string
		pos          int
		theirs, want string
	}{
		"at the end":            {"abc", 3, "", "abc"},
		"among wide characters": {"日本語", 1, "\b\b", "日本語\x1b[5G"},
		"on an earlier row":     {"0123456789", 1, "\b\b\b\x1b[A\r\x1b[10C\b", "0123456789\x1b[A\x1b[4G"},
		"on a later row":        {"0123456789", 9, "\b", "0123456789\x1b[2G"},
		"from a full row":       {"01234567", 7, " \b\b", "01234567 \x1b[A\x1b[10G"},
	} {
		t.Run(name, func(t *testing.T) {
			var screen strings.Builder
			cur := &cursor{screen: &screen, width: func() int { return 10 }, indent: len(prompt)}
			_, _ = io.WriteString(cur, string(cur.Paint([]rune(c.line), c.pos))+c.theirs)
			if diff := cmp.Diff(c.want, screen.String()); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestLinesUpToTheLimit(t *testing.T) {
	full := strings.Repeat("x", maxLineBytes)
	in := Lines(textx.NewReader(strings.NewReader("\uFEFF"+full+"\r\n"+full+"y\n"+full+full+"\nlast")), io.Discard)
	for i, want := range []readResult{{full, nil}, {"", errLongLine}, {"", errLongLine}, {"last", nil}, {"", io.EOF}} {
		if line, err := in.Line(t.Context(), nil); line != want.text || !errors.Is(err, want.err) {
			t.Errorf("line %d has %d bytes and error %v; want %d and %v", i+1, len(line), err, len(want.text), want.err)
		}
	}
}

func TestALongLineIsRefusedBeforeItEnds(t *testing.T) {
	unfinished := io.MultiReader(strings.NewReader(strings.Repeat("x", 2*maxLineBytes)),
		iotest.ErrReader(errors.New("read too far")))
	if _, err := Lines(unfinished, io.Discard).Line(t.Context(), nil); !errors.Is(err, errLongLine) {
		t.Errorf("error = %v", err)
	}
}
