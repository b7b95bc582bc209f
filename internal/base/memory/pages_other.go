//go:build !linux

package memory

// unmapProgram does nothing, as only Linux says which of the program's pages are unchanged.
func unmapProgram() {}
