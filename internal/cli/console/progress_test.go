package console

import (
	"testing"
	"time"

	"leather/internal/base/progress"
)

func TestProgressFitsTheTerminal(t *testing.T) {
	status := progress.Status{What: "Reading a\x1b.txt", Done: 1 << 20, Total: 4 << 20, InBytes: true}
	for columns, want := range map[int]string{
		80: `Reading a\u001b.txt  [=====               ]  1.0 MiB of 4.0 MiB  25%  3s`,
		50: `Reading a\u001b.txt  1.0 MiB of 4.0 MiB  25%  3s`,
		30: `Reading a\u001b.txt  25%  3s`,
		20: `Reading a\…  25%  3s`,
		10: `25%  3s`,
		3:  `25%`,
		-1: ``,
	} {
		if got := progressRow(status, 3500*time.Millisecond, columns); got != want {
			t.Errorf("at %d columns it is %q, want %q", columns, got, want)
		}
	}
}
