package store

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
)

func TestAReadOnlyStateDirectorySaysSo(t *testing.T) {
	s := openIn(t, t.TempDir())
	s.must(s.Close())
	s.must(os.Chmod(filepath.Dir(s.Dir()), 0o755))
	s.must(os.Chmod(s.Dir(), 0o555))
	t.Cleanup(func() { s.must(os.Chmod(s.Dir(), 0o700)) })
	failures := make(chan error, 2)
	go func() {
		// Root may write anywhere, so this thread acts as nobody. It stays locked, and so ends with the goroutine.
		runtime.LockOSThread()
		_ = unix.Setfsuid(65534) // any other user stays who they are
		_, err := Open(t.Context(), s.Dir())
		failures <- err
		_, err = Lock(s.Dir(), "leather serve")
		failures <- err
	}()
	for range 2 {
		if err := <-failures; err == nil || !strings.Contains(err.Error(), s.Dir()+" cannot be written") {
			t.Errorf("error = %v", err)
		}
	}
}
