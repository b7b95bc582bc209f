package store

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"leather/api"
)

// flip changes one bit of the last place in a closed store's file that holds text.
func (o opened) flip(text string) {
	o.t.Helper()
	o.must(o.Close())
	path := filepath.Join(o.Dir(), FileName)
	data, err := os.ReadFile(path)
	o.must(err)
	at := bytes.LastIndex(data, []byte(text))
	if at < 0 {
		o.t.Fatalf("the file does not hold %q", text)
	}
	data[at] ^= 1
	o.must(os.WriteFile(path, data, 0o600))
}

func (o opened) wantFault(reason string) {
	o.t.Helper()
	err := o.update(o.t.Context(), putQueue("lost"))
	refusal, _ := errors.AsType[*Fault](err)
	for _, fault := range []*Fault{refusal, o.Fault()} {
		if fault == nil || fault.Reason != reason || !strings.Contains(fault.Message, "snapshot restore") {
			o.t.Errorf("the fault is %v, and a write gives %v; want %s", fault, err, reason)
		}
	}
}

func TestAFlippedBitIsFoundAndStopsWrites(t *testing.T) {
	texts := map[string]string{"an index": "the-queue", "a column's name": "died_in", "a resource": `{"name":"declared"`}
	for name, text := range texts {
		t.Run(name, func(t *testing.T) {
			s := openIn(t, t.TempDir())
			s.write(func(tx *txn) error { return tx.enqueue(&api.Item{Queue: "the-queue"}) })
			s.write(putQueue("declared"))
			s.must(s.Verify(t.Context()))
			s.flip(text)
			s = openIn(t, s.Dir())
			s.equal(true, s.Verify(t.Context()) != nil)
			s.wantFault(ReasonDamaged)
		})
	}
}

func TestAlteredContentIsRefusedUntilItIsStoredAgain(t *testing.T) {
	s, content := openIn(t, t.TempDir()), NewBlob([]byte("pay 100"))
	add := func(name string) {
		s.write(func(tx *txn) error {
			return tx.addHide(&api.Hide{Header: api.NewHeader(api.KindHide, name)}, content)
		})
	}
	add("first")
	s.flip("pay 100")
	s = openIn(t, s.Dir())
	r := s.Read(t.Context())
	_, hideErr := r.Input("first")
	_, contentErr := r.Content(content.Digest())
	for _, err := range []error{hideErr, contentErr, r.VerifyContent()} {
		s.equal(true, errors.Is(err, ErrAltered))
	}
	add("second")
	s.must(r.VerifyContent())
}

func TestAHideThatLostItsBytesIsAltered(t *testing.T) {
	s, content := openIn(t, t.TempDir()), NewBlob([]byte("pay 100"))
	s.write(func(tx *txn) error {
		return tx.addHide(&api.Hide{Header: api.NewHeader(api.KindHide, "h")}, content)
	})
	s.write(func(tx *txn) error { return tx.discardBlob(content.Digest()) })
	r := s.Read(t.Context())
	_, hideErr := r.Input("h")
	s.equal(true, errors.Is(hideErr, ErrAltered))
	s.equal(true, errors.Is(r.VerifyContent(), ErrAltered))
}

func TestADamagedResourceSaysHowToRestoreIt(t *testing.T) {
	s := openIn(t, t.TempDir())
	s.write(putQueue("declared"))
	s.flip(`Z"`) // the end of a time, so that the JSON stays valid
	s = openIn(t, s.Dir())
	_, err := s.Read(t.Context()).Resources("")
	if err == nil || !strings.Contains(err.Error(), "snapshot restore") {
		t.Errorf("error = %v", err)
	}
}

func TestNoWriteGoesToFilesThatAreGone(t *testing.T) {
	for _, name := range []string{".", FileName, FileName + "-wal"} {
		s := openIn(t, filepath.Join(t.TempDir(), "state"))
		path, away := filepath.Join(s.Dir(), name), filepath.Join(t.TempDir(), "away")
		s.must(os.Rename(path, away))
		s.wantFault(ReasonRemoved)
		s.must(os.Rename(away, path))
		s.write(putQueue("kept"))
		s.equal([]string{"kept"}, s.names())
	}
}

func TestAnEmptiedFileIsNoNewStore(t *testing.T) {
	s := openIn(t, t.TempDir())
	path := filepath.Join(s.Dir(), FileName)
	s.write(putQueue("q"))
	s.must(os.Truncate(path, 0))
	s.wantFault(ReasonDamaged)
	if _, err := Open(t.Context(), s.Dir()); err == nil || !strings.Contains(err.Error(), "it has been emptied") {
		t.Errorf("error = %v", err)
	}
	// The log that it leaves is not taken for the new store's.
	s.must(os.Remove(path))
	s.equal([]string(nil), openIn(t, s.Dir()).names())
}
