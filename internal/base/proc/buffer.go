package proc

// Buffer keeps the first Limit bytes of what a program prints, and drops the rest.
type Buffer struct {
	Limit int
	// Full, if set, is called for each write that does not fit.
	Full    func()
	kept    []byte
	dropped bool
}

// Write implements io.Writer, and never fails.
func (b *Buffer) Write(p []byte) (int, error) {
	n := min(len(p), b.Limit-len(b.kept))
	b.kept = append(b.kept, p[:n]...)
	if n == len(p) {
		return n, nil
	}
	b.dropped = true
	if b.Full != nil {
		b.Full()
	}
	return len(p), nil
}

// String returns what was kept.
func (b *Buffer) String() string { return string(b.kept) }

// Dropped reports whether anything was left out.
func (b *Buffer) Dropped() bool { return b.dropped }
