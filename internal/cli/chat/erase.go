package chat

import (
	"slices"
	"unicode"

	"github.com/chzyer/readline"
)

// keyDelete is a code point that is no character. It stands for the Delete key,
// which the library would take for Ctrl-D, and so for leaving on an empty line.
const keyDelete = '\uFDD0'

// eraser carries out the keys that delete, where the library's own would lose text: its Ctrl-W
// drops the whole line from within the first word, and knows only words in ASCII.
type eraser struct{ key rune }

// filter hands the library a key that changes nothing, in place of one that is the eraser's.
func (e *eraser) filter(key rune) (rune, bool) {
	e.key = key
	if key == keyDelete || key == readline.CharCtrlW || key == readline.MetaBackspace {
		return readline.CharBell, true
	}
	return key, true
}

// OnChange implements [readline.Listener].
func (e *eraser) OnChange(line []rune, pos int, key rune) ([]rune, int, bool) {
	switch {
	case key != readline.CharBell || e.key == readline.CharBell:
		return nil, 0, false
	case e.key == keyDelete:
		return slices.Delete(line, pos, min(pos+1, len(line))), pos, true
	}
	inWord := func(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Number, unicode.Mark) }
	start := pos
	for start > 0 && !inWord(line[start-1]) {
		start--
	}
	for start > 0 && inWord(line[start-1]) {
		start--
	}
	return slices.Delete(line, start, pos), start, true
}
