package builtin

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
)

// sandboxName, as its own name, tells this binary to confine itself and become another program.
const sandboxName = "leather-sandbox"

// Landlock cannot be undone, so it is applied in a copy of this process. Doing
// that here and not in main serves every binary that holds this package.
func init() {
	if len(os.Args) < 3 || os.Args[0] != sandboxName {
		return
	}
	workDir, argv := os.Args[1], os.Args[2:]
	err := restrict(workDir)
	if err == nil {
		err = syscall.Exec(argv[0], argv, os.Environ())
	}
	fmt.Fprintf(os.Stderr, "leather: cannot run %s: %v\n", argv[0], err)
	os.Exit(126)
}

// CheckSandbox returns why executed programs cannot be confined here, or nil.
func CheckSandbox() error {
	if _, err := ll.LandlockGetABIVersion(); err != nil {
		return fmt.Errorf("this kernel does not offer Landlock, which needs Linux 5.13 with it enabled: %w", err)
	}
	return nil
}

// confine has cmd start through the sandbox. /proc/self/exe works even after an upgrade has replaced the binary.
func confine(cmd *exec.Cmd, workDir string) {
	cmd.Path, cmd.Args = "/proc/self/exe", append([]string{sandboxName, workDir}, cmd.Args...)
}

func restrict(workDir string) error {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return err
	}
	writable := landlock.RWDirs(workDir, os.TempDir(), "/dev/shm").IgnoreIfMissing()
	// Asked for this on the first version, BestEffort would restrict nothing at all.
	if abi >= 2 {
		writable = writable.WithRefer()
	}
	devices := landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full", "/dev/random", "/dev/urandom").IgnoreIfMissing()
	return landlock.V3.BestEffort().RestrictPaths(landlock.RODirs("/"), writable, devices)
}
