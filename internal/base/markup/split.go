package markup

import "slices"

// Split returns the text as messages whose [Text.Plain] costs at most size. It cuts between blocks. A block that
// is too long by itself is cut after a line, else after a word. Nothing is lost but white space, which services refuse.
func (t Text) Split(size int, cost func(rune) int) (messages []Text) {
	m := meter(cost)
	// used is how much the last message holds.
	used := size
	for _, b := range t {
		used += len(b.gap())
		need := m.block(b)
		// A block that has to be cut anyway begins in a message that is less than half full, as after a heading.
		goesOn := used+need <= size || need > size && used < size/2
		for ; len(b.Spans) > 0; goesOn = false {
			room := size
			if goesOn {
				room -= used
			}
			var head Block
			head, b = b.cutAt(m.end(b, room))
			if head.isBlank() {
				continue
			}
			if !goesOn {
				messages, used = append(messages, nil), 0
			}
			messages[len(messages)-1] = append(messages[len(messages)-1], head)
			used += m.block(head)
		}
	}
	return messages
}

// meter says how much of a message a character takes.
type meter func(rune) int

func (m meter) text(text string) (size int) {
	for _, r := range text {
		size += m(r)
	}
	return size
}

func (m meter) block(b Block) int { return m.text(b.plain()) }

// position is a place between two characters of a block, with the cost of what comes before it.
type position struct{ span, offset, used int }

// end returns where the first message of a block ends. It prefers no place that leaves the message less than half full.
func (m meter) end(b Block, size int) position {
	var line, word position
	used := 0
	for i, s := range b.Spans {
		// Half of a link that shows its own address is followed by that address.
		used += m.text(s.with("").address())
		for offset, r := range s.Text {
			if used+m(r) > size {
				return firstPast(size/2, line, word, position{i, offset, used})
			}
			used += m(r)
			switch {
			case r == '\n':
				line = position{i, offset + 1, used}
			case r == ' ' && s.URL == "" && !s.Code:
				word = position{i, offset + 1, used}
			}
		}
	}
	return position{span: len(b.Spans)}
}

func firstPast(least int, line, word, anywhere position) position {
	switch {
	case line.used >= least:
		return line
	case word.used >= least:
		return word
	}
	return anywhere
}

func (b Block) cutAt(p position) (head, tail Block) {
	head, tail = b, b
	head.Spans, tail.Spans = slices.Clone(b.Spans[:p.span]), nil
	if p.span == len(b.Spans) {
		return head, tail
	}
	s := b.Spans[p.span]
	if p.offset > 0 {
		head.Spans = append(head.Spans, s.with(s.Text[:p.offset]))
	}
	if p.offset < len(s.Text) {
		tail.Spans = []Span{s.with(s.Text[p.offset:])}
	}
	tail.Spans = append(tail.Spans, b.Spans[p.span+1:]...)
	return head, tail
}
