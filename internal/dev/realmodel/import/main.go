// Command import turns downloaded weights into the models of package realmodel. The Makefile runs it.
package main

import (
	"context"
	"fmt"
	"os"

	"leather/internal/dev/realmodel"
)

func main() {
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
