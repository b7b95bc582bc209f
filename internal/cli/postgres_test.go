//go:build peers

package cli

import (
	"strings"
	"testing"

	"leather/internal/dev/pgtest"
	"leather/store"
)

func TestUISaysSoWhenTheServerIsOnAnotherMachine(t *testing.T) {
	t.Setenv("HOME", t.TempDir())
	at := store.Location{Dir: t.TempDir(), URL: pgtest.URL(t)}
	st, err := at.Open(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	leave, err := st.RegisterServer()
	if err != nil {
		t.Fatal(err)
	}
	defer leave()
	var out strings.Builder
	code := Main([]string{"ui", "--store", at.URL}, strings.NewReader(""), &out, &out)
	if code != 1 || !strings.Contains(out.String(), "with --server") {
		t.Errorf("exit %d: %s", code, &out)
	}
}
