package console

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"leather/internal/agent"
	"leather/internal/base/progress"
	"leather/internal/work/ask"
)

const (
	// Work that ends within firstDraw shows no progress.
	firstDraw = 400 * time.Millisecond
	redraw    = 150 * time.Millisecond
	barCells  = 20
	eraseRow  = "\r\x1b[K"
)

// Progress is the row at the bottom of a terminal that tells of long work, and leaves no trace.
// It is safe for concurrent use. A nil one shows nothing.
type Progress struct {
	out    io.Writer
	screen *Screen

	mu     sync.Mutex
	status progress.Status
	began  time.Time
	// timer is nil unless there is work to tell of.
	timer *time.Timer
	// drawn is the row as it is on the screen, or empty.
	drawn string
	// Nothing is drawn while other text has left the cursor within a line, or while a question is open.
	midLine   bool
	questions int
}

// NewProgress returns nil unless out is a [Screen].
func NewProgress(out io.Writer) *Progress {
	screen := ScreenOf(out)
	if screen == nil {
		return nil
	}
	return &Progress{out: out, screen: screen}
}

// Show is a [progress.Report]. The row stays until [Progress.Clear].
func (p *Progress) Show(status progress.Status) {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.status = status
	if p.timer == nil {
		p.began = time.Now()
		p.timer = time.AfterFunc(firstDraw, p.draw)
	}
}

// Clear says that the work has ended.
func (p *Progress) Clear() {
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer != nil {
		p.timer.Stop()
		p.timer = nil
	}
	p.erase()
}

// Pause keeps the row away while a person answers a question, which ends its line.
func (p *Progress) Pause() (resume func()) {
	if p == nil {
		return func() {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.questions++
	p.erase()
	return func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.questions--
		p.midLine = false
	}
}

// Watch shows which page of a long text a run in this process is reading.
func (p *Progress) Watch(e agent.Event) {
	switch page, pages, changed := e.Reading(); {
	case page > 0:
		p.Show(pageStatus(page, pages))
	case changed:
		p.Clear()
	}
}

// Follow shows where the work of a server stands.
func (p *Progress) Follow(o ask.Outcome) {
	switch {
	case o.Ended():
		p.Clear()
	case o.Page > 0:
		p.Show(pageStatus(o.Page, o.Pages))
	case o.Owner.Name != "":
		p.Show(progress.Status{What: o.Owner.String() + ": " + string(o.State)})
	}
}

func pageStatus(page, pages int) progress.Status {
	return progress.Status{What: fmt.Sprintf("Reading page %d of %d", page, pages), Done: int64(page - 1), Total: int64(pages)}
}

// Above returns a writer to w whose text stands above the row, if w is a terminal too.
func (p *Progress) Above(w io.Writer) io.Writer {
	if p == nil || ScreenOf(w) == nil {
		return w
	}
	return aboveWriter{p, w}
}

type aboveWriter struct {
	progress *Progress
	to       io.Writer
}

func (w aboveWriter) Write(data []byte) (int, error) {
	p := w.progress
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(data) > 0 {
		p.erase()
		p.midLine = data[len(data)-1] != '\n'
	}
	return w.to.Write(data)
}

func (p *Progress) erase() {
	if p.drawn != "" && !p.screen.inBackground() {
		_, _ = io.WriteString(p.out, eraseRow) // A terminal that has gone stops no work.
	}
	p.drawn = ""
}

func (p *Progress) draw() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.timer == nil {
		return
	}
	p.timer.Reset(redraw)
	if p.midLine || p.questions > 0 || p.screen.inBackground() {
		return
	}
	columns, _ := p.screen.Size()
	if row := progressRow(p.status, time.Since(p.began), columns-echoColumns); row != p.drawn {
		_, _ = io.WriteString(p.out, eraseRow+row)
		p.drawn = row
	}
}

// progressRow fits a status to a width. The bar gives way first, then the sizes, then the end of the words.
func progressRow(s progress.Status, elapsed time.Duration, columns int) string {
	var bar, sizes string
	figures := "  " + elapsed.Truncate(time.Second).String()
	if s.InBytes {
		sizes = "  " + humanize.IBytes(uint64(s.Done))
	}
	if s.Total > 0 {
		done := min(s.Done, s.Total)
		bar = fmt.Sprintf("  [%-*s]", barCells, strings.Repeat("=", int(done*barCells/s.Total)))
		figures = fmt.Sprintf("  %d%%%s", done*100/s.Total, figures)
		if s.InBytes {
			sizes += " of " + humanize.IBytes(uint64(s.Total))
		}
	}
	what := OneLine(s.What)
	for _, row := range []string{what + bar + sizes + figures, what + sizes + figures, what + figures} {
		if Cells(row) <= columns {
			return row
		}
	}
	if room := columns - len(figures); room >= narrowest {
		return Fit(what, room) + figures
	}
	figures = strings.TrimSpace(figures)
	return figures[:max(min(len(figures), columns), 0)]
}
