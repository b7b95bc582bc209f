// Command manual writes what is generated from the code: the pages in
// docs/reference, the editor schemas in manifests/schemas, and the man pages and
// completions that are installed. It is no part of the leather binary.
// Its tests hold the hand-written pages to the code too.
//
//	go run ./internal/dev/manual             in the top directory; this is "make docs"
//	go run ./internal/dev/manual -share DIR  what belongs in PREFIX/share
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"leather/internal/cli"
)

// The directories that hold nothing but generated files.
const (
	referenceDir = "docs/reference/"
	schemaDir    = "manifests/schemas/"
)

// files maps a path to its content.
type files map[string]string

func main() {
	log.SetFlags(0)
	share := flag.String("share", "", "write the man pages, completions and schemas to this `directory`, and nothing else")
	flag.Parse()
	var err error
	if *share != "" {
		err = writeShare(*share)
	} else {
		err = regenerate()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func writeShare(dir string) error {
	completions := files{}
	for shell, name := range map[string]string{
		"bash": "bash-completion/completions/leather", "zsh": "zsh/site-functions/_leather",
		"fish": "fish/vendor_completions.d/leather.fish",
	} {
		var script strings.Builder
		if cli.Main([]string{"completion", shell}, os.Stdin, &script, os.Stderr) != 0 {
			return fmt.Errorf("no completion for %s", shell)
		}
		completions[name] = script.String()
	}
	editor, err := schemaFiles("leather/schemas/")
	if err != nil {
		return err
	}
	maps.Copy(completions, editor)
	if err := completions.write(dir); err != nil {
		return err
	}
	return manPages().write(filepath.Join(dir, "man"))
}

func regenerate() error {
	if _, err := os.Stat("internal/dev/manual"); err != nil {
		return errors.New("run this in the top directory of the repository")
	}
	all, err := generated()
	if err != nil {
		return err
	}
	if err := os.RemoveAll(referenceDir); err != nil {
		return err
	}
	if err := os.RemoveAll(schemaDir); err != nil {
		return err
	}
	return all.write(".")
}

// generated returns the generated files that are committed.
func generated() (files, error) {
	routes, err := routesPage()
	if err != nil {
		return nil, err
	}
	builtins, err := toolsPage()
	if err != nil {
		return nil, err
	}
	all, err := schemaFiles(schemaDir)
	if err != nil {
		return nil, err
	}
	maps.Copy(all, kindPages())
	all[referenceDir+"commands.md"] = commandsPage()
	all[referenceDir+"settings.md"] = settingsPage()
	all[referenceDir+"http.md"] = routes
	all[referenceDir+"tools.md"] = builtins
	all[referenceDir+"metrics.md"] = metricsPage()
	all[referenceDir+"shell-tools.md"] = shellToolsPage()
	all[referenceDir+"README.md"] = indexPage()
	return all, nil
}

func (f files) write(dir string) error {
	for name, content := range f {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
			return err
		}
	}
	return nil
}
