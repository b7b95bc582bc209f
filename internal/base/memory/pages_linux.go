package memory

import (
	"fmt"
	"os"
	"strings"

	"golang.org/x/sys/unix"
)

// unmapProgram takes the program's code and constants out of the resident set. Linux maps
// many pages around each one that is touched, so starting alone maps most of the file.
// They stay in the page cache, first in line to be reclaimed, and are mapped again when used.
func unmapProgram() {
	self, _ := os.Executable()
	maps, _ := os.ReadFile("/proc/self/smaps") // without it, nothing is unmapped
	for _, r := range pristine(string(maps), self) {
		_, _, _ = unix.Syscall(unix.SYS_MADVISE, r.start, r.end-r.start, unix.MADV_DONTNEED)
	}
}

type region struct{ start, end uintptr }

// pristine returns the mappings of a file that cannot be written, and hold no page that differs
// from it. One that was relocated, or has a debugger's breakpoint, has anonymous or swapped pages.
func pristine(smaps, file string) (found []region) {
	var r region
	candidate := false
	for line := range strings.Lines(smaps) {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		switch {
		case !strings.HasSuffix(name, ":"):
			_, err := fmt.Sscanf(name, "%x-%x", &r.start, &r.end)
			candidate = err == nil && strings.HasPrefix(rest, "r-") && strings.HasSuffix(rest, " "+file)
		case name == "Anonymous:" || name == "Swap:":
			candidate = candidate && strings.TrimSpace(rest) == "0 kB"
		case name == "VmFlags:" && candidate:
			found = append(found, r)
		}
	}
	return found
}
