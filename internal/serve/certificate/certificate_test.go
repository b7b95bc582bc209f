package certificate

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func verify(t *testing.T, s Source, authority []byte, name string, at time.Time) error {
	t.Helper()
	conn, _ := net.Pipe()
	served, err := s.ForHello(&tls.ClientHelloInfo{ServerName: name, Conn: conn})
	if err != nil {
		t.Fatal(err)
	}
	leaf, err := x509.ParseCertificate(served.Certificate[0])
	if err != nil {
		t.Fatal(err)
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	_, err = leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: name, CurrentTime: at})
	return err
}

func TestItIsKeptAndRenewedBeforeItExpires(t *testing.T) {
	t.Parallel()
	dir, now := t.TempDir(), time.Now()
	kept := func() []byte {
		data, err := os.ReadFile(filepath.Join(dir, certName))
		if err != nil {
			t.Fatal(err)
		}
		return data
	}
	if _, err := Open(dir, "", ""); err != nil {
		t.Fatal(err)
	}
	first, restarted := kept(), &selfSigned{dir: dir, now: func() time.Time { return now }}
	if err := verify(t, restarted, first, "box.example", now); err != nil || !bytes.Equal(first, kept()) {
		t.Fatalf("a restart changed the certificate: %v", err)
	}
	now = now.Add(lifetime - renewBefore/2)
	if err := verify(t, restarted, first, "localhost", now); err != nil || bytes.Equal(first, kept()) {
		t.Fatalf("want a renewal that the old copy still verifies: %v", err)
	}
	now = now.Add(renewBefore)
	if err := verify(t, restarted, kept(), "localhost", now); err != nil {
		t.Fatal(err)
	}
	if info, err := os.Stat(filepath.Join(dir, keyName)); err != nil || info.Mode().Perm() != 0o600 {
		t.Fatalf("the key is not private: %v %v", info, err)
	}
}

func TestABrokenKeyIsNamedAndKept(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), keyName)
	if err := os.WriteFile(path, []byte("mine"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := Open(filepath.Dir(path), "", "")
	if data, _ := os.ReadFile(path); err == nil || !strings.Contains(err.Error(), path) || string(data) != "mine" {
		t.Fatalf("got %v, and the file holds %q", err, data)
	}
}
