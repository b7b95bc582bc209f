package chat

import (
	"context"
	"fmt"
	"io"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"unicode"

	"leather/internal/cli/output"
)

// What turns a terminal's bracketed paste on and off, and what it then sends around a paste.
const (
	markPastes, unmarkPastes = "\x1b[?2004h", "\x1b[?2004l"
	pasteStart, pasteEnd     = "\x1b[200~", "\x1b[201~"

	ctrlC = "\x03"
	// maxInlinePaste is the longest paste that goes into the line as it is. The editor redraws at each character.
	maxInlinePaste = 400
)

// remappedKeys has the keys that the library misreads, each with what it gets instead. Home and
// End are as tmux, screen, rxvt and the Linux console send them. Ctrl-Space would end its input.
var remappedKeys = map[string]string{
	"\x1b[1~": "\x1b[H", "\x1b[7~": "\x1b[H", "\x1b[4~": "\x1b[F", "\x1b[8~": "\x1b[F",
	"\x1b[3~": string(keyDelete), "\x00": "", cursorMark: "",
}

// unfinishedKey matches an escape sequence whose end has yet to arrive.
var unfinishedKey = regexp.MustCompile(`\x1b(\[\d*)?$`)

// keys is the keyboard as the line editor reads it. A paste of several lines
// arrives as a short label, so that it makes one message and presses no keys.
type keys struct {
	reads
	// ctx is that of the line being read. Its end arrives as Ctrl-C.
	ctx atomic.Pointer[context.Context]
	// raw has been read from the terminal, and ready has been through the search for pastes.
	raw, ready string

	mu     sync.Mutex
	pastes []string // a label, its text, and so on
}

func newKeys(terminal io.Reader) *keys {
	buffer := make([]byte, 64<<10)
	return &keys{reads: reads{read: func() (string, error) {
		n, err := terminal.Read(buffer)
		return string(buffer[:n]), err
	}}}
}

func (k *keys) Read(p []byte) (int, error) {
	for k.ready == "" {
		if found := k.scan(); found {
			break
		}
		ctx := *k.ctx.Load()
		text, err := k.next(ctx)
		k.raw += text
		if err != nil && ctx.Err() != nil {
			k.ready = ctrlC
		} else if err != nil {
			return 0, err
		}
	}
	n := copy(p, k.ready)
	k.ready = k.ready[n:]
	return n, nil
}

// scan moves keys from raw to ready, and reports whether there were any.
func (k *keys) scan() bool {
	before, rest, opened := strings.Cut(k.raw, pasteStart)
	pasted, after, closed := strings.Cut(rest, pasteEnd)
	switch {
	case closed:
		k.ready, k.raw = before+k.label(pasted), after
	case opened:
		k.ready, k.raw = before, k.raw[len(before):]
	default:
		rest = unfinishedKey.FindString(k.raw)
		k.ready, k.raw = strings.TrimSuffix(k.raw, rest), rest
	}
	for key, instead := range remappedKeys {
		k.ready = strings.ReplaceAll(k.ready, key, instead)
	}
	if k.ready == "" && closed {
		return k.scan()
	}
	return k.ready != ""
}

func (k *keys) label(pasted string) string {
	pasted = strings.TrimRight(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(pasted), "\n")
	if len(pasted) <= maxInlinePaste && !strings.ContainsFunc(pasted, unicode.IsControl) {
		return pasted
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	label := fmt.Sprintf("[paste %d: %s]", len(k.pastes)/2+1, output.Count(strings.Count(pasted, "\n")+1, "line"))
	k.pastes = append(k.pastes, label, pasted)
	return label
}

// expand puts back the text of each paste.
func (k *keys) expand(line string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	return strings.NewReplacer(k.pastes...).Replace(line)
}

// Close implements [io.Closer]. Stdin is not the editor's to close.
func (*keys) Close() error { return nil }
