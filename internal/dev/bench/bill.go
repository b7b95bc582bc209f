package main

import (
	"fmt"

	"leather/internal/dev/realmodel"
)

const (
	meteredModelID = "bench-model"
	smallWindow    = 8192
	// largeWindow holds 24 KB with room to spare.
	largeWindow = 16384
)

// modelBill counts the calls and tokens that a curing with default settings spends.
func modelBill(t *trial) error {
	if err := t.billText(6, largeWindow, atMost(1), target{}); err != nil {
		return err
	}
	if err := t.billText(24, largeWindow, atMost(1), target{}); err != nil {
		return err
	}
	if err := t.billText(100, smallWindow, atMost(8), atMost(1.3)); err != nil {
		return err
	}
	if err := t.billItems(); err != nil {
		return err
	}
	return t.billTask()
}

// serveMetered starts a reader on a metered model of its own.
func (t *trial) serveMetered(window int, turn string) (*server, *meteredModel, error) {
	m := startMeteredModel(window)
	t.cleanups = append(t.cleanups, m.Close)
	s, err := t.serveReader(reader{bin: t.bin, endpoint: m.URL, model: meteredModelID, turn: turn})
	return s, m, err
}

// billText reads one text.
func (t *trial) billText(kilobytes, window int, wantCalls, wantRatio target) error {
	s, m, err := t.serveMetered(window, "")
	if err != nil {
		return err
	}
	text := realmodel.Text(1, kilobytes<<10)
	if _, err := s.read(text); err != nil {
		return err
	}
	total := m.total()
	t.report(fmt.Sprintf("%d KB in a window of %d: calls", kilobytes, window), float64(total.calls), plain, wantCalls)
	ratio := float64(total.promptTokens) / float64(len(text)/bytesPerToken)
	t.report("  prompt tokens, against the text's", ratio, multiple, wantRatio)
	t.note("  of those, cached", total.cachedPercent(), percent)
	t.report("  lines that reached the model whole", m.readPercent(text), percent, atLeast(100))
	return nil
}

// billItems reads short items, one at a time, with long instructions in a turn.
func (t *trial) billItems() error {
	const count, itemBytes, turnBytes = 20, 200, 3 << 10
	s, m, err := t.serveMetered(smallWindow, "Say which of these known incidents it repeats.\n"+realmodel.Text(0, turnBytes))
	if err != nil {
		return err
	}
	for item := range count {
		if _, err := s.read(realmodel.Text(item+1, itemBytes)); err != nil {
			return err
		}
	}
	total := m.total()
	t.note(fmt.Sprintf("%d items, instructions in a turn: calls", count), float64(total.calls), plain)
	t.note("  prompt tokens", float64(total.promptTokens), plain)
	t.report("  of those, cached", total.cachedPercent(), percent, atLeast(85))
	return nil
}

// billTask asks the built-in assistant for next to nothing.
func (t *trial) billTask() error {
	s, m, err := t.serveMetered(smallWindow, "")
	if err != nil {
		return err
	}
	if _, _, err := s.leather("run", "say hi"); err != nil {
		return err
	}
	total := m.total()
	t.note(`leather run "say hi": calls`, float64(total.calls), plain)
	t.report("  prompt tokens", float64(total.promptTokens), plain, under(700))
	return nil
}
