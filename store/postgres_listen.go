package store

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"leather/internal/base/backoff"
)

const (
	// A listener that has heard nothing for pingAfter asks whether the database is there.
	pingAfter      = time.Second
	pingTimeout    = 3 * time.Second
	reconnectAfter = 200 * time.Millisecond
	// maxPayload is PostgreSQL's limit on a notification.
	maxPayload = 7999
)

// availability is a context that lasts while the database can be reached.
type availability struct {
	context.Context
	end context.CancelCauseFunc
}

func newAvailability() *availability {
	ctx, end := context.WithCancelCause(context.Background())
	return &availability{ctx, end}
}

func (p *postgres) channel() string { return fmt.Sprintf("leather_%d", uint32(p.schema.Load())) }

// payload returns the text of a notification: this process's id and the topics, or everything if they do not fit.
func (p *postgres) payload(touched []Topic) string {
	words := []string{strconv.FormatInt(p.process, 10)}
	for _, topic := range slices.Compact(slices.Sorted(slices.Values(touched))) {
		words = append(words, url.QueryEscape(string(topic)))
	}
	if text := strings.Join(words, " "); len(text) <= maxPayload {
		return text
	}
	return p.payload([]Topic{everything})
}

func (p *postgres) handleNotification(payload string) {
	words := strings.Split(payload, " ")
	if words[0] == strconv.FormatInt(p.process, 10) {
		return // The writer has already woken this process's watchers.
	}
	for _, word := range words[1:] {
		if topic, err := url.QueryUnescape(word); err == nil {
			p.topics.wake(Topic(topic))
		}
	}
}

func (p *postgres) startListening(ctx context.Context) error {
	conn, err := p.subscribe(ctx)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	p.stopListening = func() {
		stop()
		<-stopped
	}
	go func() {
		defer close(stopped)
		for conn != nil {
			p.listen(ctx, conn)
			p.unsubscribe(conn)
			conn = p.resubscribe(ctx)
		}
	}()
	return nil
}

// subscribe returns a connection that listens, and whose locks say that this process lives and uses the store.
func (p *postgres) subscribe(ctx context.Context) (*pgx.Conn, error) {
	conn, err := p.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := p.lockAndListen(ctx, conn); err != nil {
		defer closeConn(conn)
		return nil, classify(conn, err)
	}
	return conn, nil
}

func (p *postgres) lockAndListen(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var locked bool
	err := conn.QueryRow(ctx, `SELECT pg_try_advisory_lock_shared($1, $2), pg_advisory_lock_shared($3)`,
		p.schema.Load(), useLock, p.process).Scan(&locked, nil)
	if err != nil {
		return err
	}
	if !locked {
		return unavailable(errors.New("a snapshot is being restored into it"))
	}
	if _, err := conn.Exec(ctx, `LISTEN `+p.channel()); err != nil {
		return err
	}
	return p.ping(ctx, conn)
}

// unsubscribe releases the locks first, because the server takes a while to notice a closed connection.
func (p *postgres) unsubscribe(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	closeConn(conn)
}

// ping checks the connection, and measures the offset of the database's clock.
func (p *postgres) ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var now time.Time
	err := conn.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
	if err == nil {
		p.clockOffset.Store(int64(time.Until(now)))
	}
	return err
}

// listen returns when the connection is lost or ctx ends.
func (p *postgres) listen(ctx context.Context, conn *pgx.Conn) {
	for {
		quiet, cancel := context.WithTimeout(ctx, pingAfter)
		note, err := conn.WaitForNotification(quiet)
		cancel()
		if err == nil {
			p.handleNotification(note.Payload)
			continue
		}
		if ctx.Err() != nil {
			return
		}
		if err := p.ping(ctx, conn); err != nil {
			return
		}
	}
}

// resubscribe has all calls fail at once for as long as it cannot connect. It returns nil when ctx ends.
func (p *postgres) resubscribe(ctx context.Context) *pgx.Conn {
	for ctx.Err() == nil {
		conn, err := p.subscribe(ctx)
		if err == nil {
			p.pool.Reset()
			p.reconnectedAt.Store(new(time.Now()))
			// The calls in flight would wait on connections that were lost along with the listener's.
			previous := p.availability.Swap(newAvailability())
			previous.end(unavailable(errors.New("the connection was lost")))
			p.topics.wake(everything)
			return conn
		}
		// Each failure has its own availability, so that calls give the latest reason.
		gone := newAvailability()
		gone.end(unavailable(err))
		previous := p.availability.Swap(gone)
		previous.end(unavailable(err))
		_ = backoff.Sleep(ctx, reconnectAfter) // The loop checks ctx.
	}
	return nil
}
