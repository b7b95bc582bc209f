package outbox

import (
	"os"
	"path/filepath"
	"testing"

	"leather/api"
	"leather/store"
)

func TestALineIsAppendedOnceHoweverFarAnEarlierTryGot(t *testing.T) {
	st, err := store.Location{Dir: t.TempDir()}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	const whole = "name\nfirst\nsecond\n"
	for kept := len("name\nfirst\n"); kept <= len(whole); kept++ {
		s, path := (&Outbox{Store: st}).newSender(), filepath.Join(t.TempDir(), "rows.csv")
		deliver := func(text string) {
			d := Delivery{Type: api.OutputFile, Path: path, Text: text, Append: true, Heading: "name"}
			if err := s.appendAnswer(t.Context(), d, "delivery of "+text); err != nil {
				t.Fatal(err)
			}
		}
		deliver("first")
		deliver("second")
		if err := os.Truncate(path, int64(kept)); err != nil {
			t.Fatal(err)
		}
		deliver("second")
		if got, _ := os.ReadFile(path); string(got) != whole {
			t.Errorf("with %d bytes written, the file became %q", kept, got)
		}
	}
}
