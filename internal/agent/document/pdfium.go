package document

import (
	"context"
	"fmt"
	"io"
	"os"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
	"golang.org/x/sys/unix"
)

// compilers is how many threads make the machine code. Each takes more memory.
const compilers = 2

// pdfLibrary is PDFium as WebAssembly, which reaches no file and no network. It lasts as long as its converter.
type pdfLibrary struct {
	cacheDir string
	instance pdfium.Pdfium
}

// load starts the library on first use.
func (l *pdfLibrary) load() (pdfium.Pdfium, error) {
	if l.instance != nil {
		return l.instance, nil
	}
	const wasmPageBytes = 64 << 10
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemoryBytes / 2 / wasmPageBytes).
		WithDebugInfoEnabled(false)
	if l.cacheDir != "" && writable(l.cacheDir) {
		cache, err := wazero.NewCompilationCacheWithDir(l.cacheDir)
		if err == nil {
			config = config.WithCompilationCache(cache)
		}
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), compilers)
	pool, err := webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
	if err != nil {
		_ = os.RemoveAll(l.cacheDir) // It may be damaged, and the next attempt makes it anew.
		return nil, fmt.Errorf("start the PDF library: %w", err)
	}
	l.instance, err = pool.GetInstanceWithContext(ctx)
	return l.instance, err
}

// writable reports whether a directory takes files. wazero fails if its cache does not.
func writable(dir string) bool {
	return os.MkdirAll(dir, 0o700) == nil && unix.Access(dir, unix.W_OK) == nil
}
