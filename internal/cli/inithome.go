package cli

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/manifests"
)

// initHome writes a config.yaml and the agents that it names, by default where every command looks for them.
func initHome(streams *output.Streams, dir string, overwrite bool) error {
	if strings.HasPrefix(dir+"/", "~/") {
		if _, err := os.UserHomeDir(); err != nil {
			return fmt.Errorf("%w; give --dir", err)
		}
		dir = secret.Path("", dir+"/")
	}
	abs, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	paths := strings.NewReplacer("AGENT_DIR", strconv.Quote(filepath.Join(abs, "agents")),
		"STATE_DIR", strconv.Quote(filepath.Join(abs, ".state")))
	kept := 0
	err = fs.WalkDir(manifests.Starter, "starter/home", func(name string, entry fs.DirEntry, err error) error {
		path := filepath.Join(cmp.Or(dir, "."), strings.TrimPrefix(name, "starter/home"))
		if err != nil {
			return err
		}
		if entry.IsDir() {
			return os.MkdirAll(path, 0o700)
		}
		if _, err := os.Lstat(path); err == nil && !overwrite {
			kept++
			fmt.Fprintf(streams.ErrOut, "exists: %s\n", path)
			return nil
		}
		data, err := manifests.Starter.ReadFile(name)
		if err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(paths.Replace(string(data))), 0o600); err != nil {
			return err
		}
		fmt.Fprintf(streams.Out, "created: %s\n", path)
		return nil
	})
	if err != nil {
		return err
	}
	if kept > 0 {
		return fmt.Errorf("kept %s; --overwrite replaces them", output.Count(kept, "existing file"))
	}
	const next = "\nRun its agent now, with no model:\n\n  %s run --config %s agent/my-agent --llm-provider echo\n\n" +
		"For real answers, name your model in %s and leave out the last flag.\n" +
		"For a workspace that you can move and commit, name a directory instead, as in: leather init my-agents\n"
	config := filepath.Join(abs, "config.yaml")
	fmt.Fprintf(streams.ErrOut, next, shellWord(os.Args[0]), shellWord(config), config)
	return nil
}
