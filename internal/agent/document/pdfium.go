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
)

// compilers is how many threads make the machine code. Each takes more memory.
const compilers = 2

// pdfLibrary is PDFium as WebAssembly, which reaches no file and no network. It lasts as long as its converter.
type pdfLibrary struct {
	cacheDirs []string
	instance  pdfium.Pdfium
}

// load starts the library on first use.
func (l *pdfLibrary) load() (pdfium.Pdfium, error) {
	if l.instance != nil {
		return l.instance, nil
	}
	dir := firstPrivate(l.cacheDirs)
	pool, err := startPDFium(dir)
	if err != nil && dir != "" {
		_ = os.RemoveAll(dir) // It is damaged or its disk is full, and the next converter makes it anew.
		pool, err = startPDFium("")
	}
	if err != nil {
		return nil, fmt.Errorf("start the PDF library: %w", err)
	}
	l.instance, err = pool.GetInstanceWithContext(context.Background())
	return l.instance, err
}

// startPDFium compiles the library, or takes its machine code from cacheDir, which may be empty.
func startPDFium(cacheDir string) (pdfium.Pool, error) {
	const wasmPageBytes = 64 << 10
	config := wazero.NewRuntimeConfig().
		WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
		WithMemoryLimitPages(maxMemoryBytes / 2 / wasmPageBytes).
		WithDebugInfoEnabled(false)
	if cacheDir != "" {
		cache, err := wazero.NewCompilationCacheWithDir(cacheDir)
		if err != nil {
			return nil, err
		}
		config = config.WithCompilationCache(cache)
	}
	ctx := experimental.WithCompilationWorkers(context.Background(), compilers)
	return webassembly.Init(webassembly.Config{
		Context: ctx, MaxTotal: 1, RuntimeConfig: config, FSConfig: wazero.NewFSConfig(), Stdout: io.Discard, Stderr: io.Discard,
	})
}
