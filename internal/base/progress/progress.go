// Package progress is how long work says how far it has come, whoever shows that.
package progress

// Status is what the work is doing.
type Status struct {
	What string
	// Total is 0 if it is not known.
	Done, Total int64
	// InBytes says that Done and Total are sizes.
	InBytes bool
}

// Report takes each new status. It may be called for every few bytes.
type Report func(Status)

// Meter is a writer that only counts, for [io.TeeReader] and [io.MultiWriter].
type Meter struct {
	Report Report
	// What is the work until Total bytes have passed, and Then, if it is set, the work after that.
	What, Then string
	Total      int64

	done int64
}

// Write implements [io.Writer].
func (m *Meter) Write(data []byte) (int, error) {
	m.done += int64(len(data))
	if m.Then != "" && m.Total > 0 && m.done >= m.Total {
		m.Report(Status{What: m.Then})
	} else {
		m.Report(Status{What: m.What, Done: m.done, Total: m.Total, InBytes: true})
	}
	return len(data), nil
}
