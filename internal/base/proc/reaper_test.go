package proc

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestAShellThatDiedIsReplacedAndToldOfEveryGroup(t *testing.T) {
	var r reaper
	start := func() (*exec.Cmd, func()) {
		cmd := Command{Path: "sleep", Args: []string{"60"}, Isolation: OwnGroup}.build()
		release, err := r.start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill() })
		return cmd, release
	}
	released, release := start()
	release()
	before, _ := start()
	if err := r.shell.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := r.shell.Process.Wait(); err != nil {
		t.Fatal(err)
	}
	after, _ := start()
	r.close()

	wanted := map[*exec.Cmd]string{before: "signal: killed", after: "signal: killed", released: "signal: terminated"}
	for cmd, want := range wanted {
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err == nil || err.Error() != want {
			t.Errorf("ended with %v, want %s", err, want)
		}
	}
}
