package proc

import (
	"os/exec"
	"syscall"
	"testing"
)

func TestAShellThatDiedIsReplacedAndToldOfEveryGroup(t *testing.T) {
	var w Warden
	start := func() (*exec.Cmd, func()) {
		cmd := exec.Command("sleep", "60")
		release, err := w.Start(cmd)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = cmd.Process.Kill() })
		return cmd, release
	}
	released, release := start()
	release()
	before, _ := start()
	if err := w.cmd.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	if _, err := w.cmd.Process.Wait(); err != nil {
		t.Fatal(err)
	}
	after, _ := start()
	w.Dismiss()

	for cmd, want := range map[*exec.Cmd]string{before: "signal: killed", after: "signal: killed", released: "signal: terminated"} {
		if err := cmd.Process.Signal(syscall.SIGTERM); err != nil {
			t.Fatal(err)
		}
		if err := cmd.Wait(); err == nil || err.Error() != want {
			t.Errorf("ended with %v, want %s", err, want)
		}
	}
}
