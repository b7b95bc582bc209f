// Command import turns downloaded weights into the models of package realmodel. The Makefile runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"os"

	"leather/internal/dev/realmodel"
)

func main() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, "Usage: import. It takes no arguments, and make test-real runs it.") }
	flag.Parse()
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "import:", err)
		os.Exit(1)
	}
}

func run() error {
	install, err := realmodel.Find()
	if err != nil {
		return err
	}
	return install.Import(context.Background())
}
