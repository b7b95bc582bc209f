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
)

const (
	// A listener that has heard nothing for pingAfter asks whether the database is there.
	pingAfter      = time.Second
	pingTimeout    = 3 * time.Second
	reconnectAfter = 200 * time.Millisecond
	// maxPayload is PostgreSQL's limit on a notification.
	maxPayload = 7999
)

// presence lasts while the database can be reached.
type presence struct {
	context.Context
	end context.CancelCauseFunc
}

func newPresence() *presence {
	ctx, end := context.WithCancelCause(context.Background())
	return &presence{ctx, end}
}

func (p *postgres) channel() string { return fmt.Sprintf("leather_%d", uint32(p.schema.Load())) }

// payload is this process and the topics, or everything if they do not fit.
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

func (p *postgres) hear(payload string) {
	words := strings.Split(payload, " ")
	if words[0] == strconv.FormatInt(p.process, 10) {
		return // the writer has woken them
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
		for ; conn != nil; conn = p.resubscribe(ctx) {
			p.listen(ctx, conn)
			p.unsubscribe(conn)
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
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	var free bool
	err = conn.QueryRow(ctx, `SELECT pg_try_advisory_lock_shared($1, $2), pg_advisory_lock_shared($3)`,
		p.schema.Load(), useLock, p.process).Scan(&free, nil)
	if err == nil && !free {
		err = away(errors.New("a snapshot is being restored into it"))
	}
	if err == nil {
		_, err = conn.Exec(ctx, `LISTEN `+p.channel())
	}
	if err == nil {
		err = p.ping(ctx, conn)
	}
	if err != nil {
		defer hangUp(conn)
		return nil, classify(conn, err)
	}
	return conn, nil
}

// unsubscribe lets go of the locks first: the server notices a closed connection only a moment later.
func (p *postgres) unsubscribe(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_, _ = conn.Exec(ctx, `SELECT pg_advisory_unlock_all()`)
	hangUp(conn)
}

// ping also compares the clocks.
func (p *postgres) ping(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, pingTimeout)
	defer cancel()
	var now time.Time
	err := conn.QueryRow(ctx, `SELECT clock_timestamp()`).Scan(&now)
	if err == nil {
		p.ahead.Store(int64(time.Until(now)))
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
			p.hear(note.Payload)
		} else if ctx.Err() != nil || p.ping(ctx, conn) != nil {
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
			p.returned.Store(new(time.Now()))
			// The calls in flight would wait on connections that went the way of the listener's.
			p.presence.Swap(newPresence()).end(away(errors.New("the connection was lost")))
			p.topics.wake(everything)
			return conn
		}
		// Each failure has its own presence, so that calls give the latest reason.
		gone := newPresence()
		gone.end(away(err))
		p.presence.Swap(gone).end(away(err))
		pause(ctx, reconnectAfter)
	}
	return nil
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
