package output

import (
	"strings"
	"testing"
)

func TestAWatchRepeatsItsHeaderWhenAColumnMoves(t *testing.T) {
	var got strings.Builder
	rows := NewTable("NAME", "WHY")
	for _, row := range [][]string{{"a", "x"}, {"longer", "y"}, {"b", "a long reason"}} {
		rows.Add(row...)
		rows.RepeatHeader()
		if err := rows.Flush(&got); err != nil {
			t.Fatal(err)
		}
	}
	const want = "NAME   WHY\na      x\nNAME     WHY\nlonger   y\nb        a long reason\n"
	if got.String() != want {
		t.Errorf("got:\n%swant:\n%s", &got, want)
	}
}
