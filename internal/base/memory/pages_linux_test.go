package memory

import (
	"os"
	"reflect"
	"slices"
	"testing"
)

func TestOnlyUnchangedPagesOfTheProgramAreUnmapped(t *testing.T) {
	mapping := func(span, perms, file, anonymous, swap string) string {
		return span + " " + perms + " 00000000 fe:00 12       " + file + "\nRss:     64 kB\nAnonymous:     " + anonymous +
			" kB\nSwap:      " + swap + " kB\nVmFlags: rd mr \n"
	}
	const program = "/opt/my tools/leather"
	smaps := mapping("1000-2000", "r-xp", program, "0", "0") +
		mapping("2000-3000", "r--p", program, "0", "0") +
		mapping("3000-4000", "r--p", program, "4", "0") + // relocated
		mapping("4000-5000", "r--p", program, "0", "4") + // relocated, and then swapped out
		mapping("5000-6000", "rw-p", program, "0", "0") +
		mapping("6000-7000", "r--p", "/other"+program, "0", "0") +
		mapping("7000-8000", "r--p", "", "0", "0")
	want := []region{{0x1000, 0x2000}, {0x2000, 0x3000}}
	if got := pristine(smaps, program); !slices.Equal(got, want) {
		t.Errorf("got %x, want %x", got, want)
	}
	if got := pristine(smaps, ""); got != nil {
		t.Errorf("with no program, got %x", got)
	}
}

func TestAProgramRunsOnOnceUnmapped(t *testing.T) {
	unmapProgram()
	self, _ := os.Executable()
	smaps, err := os.ReadFile("/proc/self/smaps")
	if err != nil {
		t.Fatal(err)
	}
	code := reflect.ValueOf(unmapProgram).Pointer()
	if !slices.ContainsFunc(pristine(string(smaps), self), func(r region) bool { return r.start <= code && code < r.end }) {
		t.Errorf("the code at %x is not among the mappings found in:\n%s", code, smaps)
	}
}
