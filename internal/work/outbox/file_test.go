package outbox

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"leather/api"
	"leather/store"
)

func TestAnOldAnswerDoesNotOverwriteANewerOne(t *testing.T) {
	st, err := store.Location{Dir: t.TempDir()}.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	o, path := &Outbox{Store: st}, filepath.Join(t.TempDir(), "out.txt")
	deliver := func(text string, age time.Duration, want string) {
		t.Helper()
		item := Delivery{Type: api.OutputFile, Path: path, Text: text, AnsweredAt: st.Now().Add(-age)}.Item(path)
		if err := st.Settle(t.Context(), store.Settlement{Effects: store.Effects{Enqueue: []api.Item{item}}}, nil); err != nil {
			t.Fatal(err)
		}
		if err := o.DeliverNow(t.Context(), item.Queue); err != nil {
			t.Fatal(err)
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("after %q the file holds %q, want %q", text, got, want)
		}
	}
	deliver("second", 2*time.Hour, "second")
	deliver("first", 3*time.Hour, "second")
	deliver("third", time.Hour, "third")
	deliver("from a clock that was ahead", -time.Hour, "from a clock that was ahead")
	deliver("fourth", 0, "fourth")
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	deliver("first", 3*time.Hour, "first")
}
