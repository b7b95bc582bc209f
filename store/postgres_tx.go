package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
)

const (
	// lockTimeout is how long a write waits for the others, as with SQLite.
	lockTimeout = 30 * time.Second
	// defaultOutcomeTimeout is how long a commit that lost its connection waits for the database to return.
	defaultOutcomeTimeout = 30 * time.Second
	// maxPending bounds the statements that are sent together.
	maxPending = 128
)

// processTables hold what is true only of the processes on this database, so no snapshot has them.
// process_commits has the start of each one's last transaction, and process_runs the runs that it has locked.
const processTables = `CREATE TABLE IF NOT EXISTS process_commits (process BIGINT PRIMARY KEY, began BIGINT NOT NULL);
	CREATE TABLE IF NOT EXISTS process_runs (run TEXT PRIMARY KEY, process BIGINT NOT NULL, since TIMESTAMPTZ NOT NULL)`

// evictStalled ends the session that holds the write lock and has kept the server waiting.
// The server's own timeout misses a client that stops in the middle of sending or reading.
const evictStalled = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)
	WHERE locktype = 'advisory' AND granted AND database = datid AND datname = current_database()
	AND classid = $1::int::oid AND objid = $2::int::oid AND objsubid = 2
	AND wait_event_type = 'Client' AND state_change < clock_timestamp() - interval '3.9s'`

// postgresTx is the connection that writes. A statement whose result nobody
// needs travels with the next that has one, as every round trip holds up all nodes.
type postgresTx struct {
	p       *postgres
	conn    *pgx.Conn
	pending *pgx.Batch
	// connAvailability is the availability in which conn was made, and which it does not outlast.
	connAvailability context.Context
	// failed is the error of a statement, after which no other can run.
	failed error
	wrote  bool
	// began is the database's time when the lock was taken, and beganLocal this machine's.
	began, beganLocal time.Time
	// committed is set once this process has a row in process_commits.
	committed bool
	// unknown is the last commit, while its outcome is unknown.
	unknown *unknownCommit
	// outcomeTimeout is how long the callers of such a commit wait for its outcome.
	outcomeTimeout time.Duration
}

func (t *postgresTx) begin(ctx context.Context) error {
	deadline := time.Now().Add(lockTimeout)
	stale := t.conn != nil
	for {
		err := t.lock(ctx)
		switch {
		case hasCode(err, codeLockTimeout):
			t.rollback()
			if time.Now().After(deadline) {
				return fmt.Errorf("%w: other writers have held it for %s", ErrUnavailable, lockTimeout)
			}
			t.pending.Queue(evictStalled, t.p.schema.Load(), writeLock)
			_ = t.flush(ctx) // Another role's session is left to the server's timeouts.
		case errors.Is(err, ErrUnavailable) && stale:
			stale = false // The connection may be older than a restart of the server.
		default:
			return err
		}
	}
}

func (t *postgresTx) lock(ctx context.Context) error {
	t.pending, t.failed, t.wrote = new(pgx.Batch), nil, false
	if t.conn == nil || t.conn.IsClosed() || t.connAvailability.Err() != nil {
		t.disconnect()
		t.connAvailability = t.p.available()
		if err := t.p.call(ctx, callTimeout, func(ctx context.Context) (err error) {
			t.conn, err = t.p.connect(ctx)
			return err
		}); err != nil {
			return err
		}
	}
	t.pending.Queue(`BEGIN`)
	t.pending.Queue(`SET LOCAL lock_timeout = '1s'`)
	t.pending.Queue(`SELECT pg_advisory_xact_lock($1, $2)`, t.p.schema.Load(), writeLock)
	t.pending.Queue(`SELECT clock_timestamp(), set_config('lock_timeout', '0', true)`).QueryRow(func(row pgx.Row) error {
		defer func() { t.beganLocal = time.Now() }()
		return row.Scan(&t.began, nil)
	})
	if err := t.flush(ctx); err != nil {
		return err
	}
	if t.unknown == nil {
		return nil
	}
	return t.lookUpOutcome(ctx)
}

// flush sends what is pending, in one round trip.
func (t *postgresTx) flush(ctx context.Context) error {
	batch := t.pending
	t.pending = new(pgx.Batch)
	t.p.statements.Add(int64(batch.Len()))
	return t.send(ctx, callTimeout, func(ctx context.Context) error { return t.conn.SendBatch(ctx, batch).Close() })
}

func (t *postgresTx) send(ctx context.Context, limit time.Duration, fn func(context.Context) error) error {
	if t.failed == nil && t.conn == nil {
		t.failed = fmt.Errorf("%w: the connection was lost", ErrUnavailable)
	}
	if t.failed == nil {
		t.failed = t.p.call(ctx, limit, func(ctx context.Context) error { return classify(t.conn, fn(ctx)) })
	}
	if errors.Is(t.failed, ErrUnavailable) {
		t.disconnect()
	}
	return t.failed
}

func (t *postgresTx) disconnect() {
	if t.conn != nil {
		closeConn(t.conn)
		t.conn = nil
	}
}

func (t *postgresTx) queue(query string, args []any) (*pgx.QueuedQuery, error) {
	args, err := encode(args)
	if err != nil {
		return nil, err
	}
	if !strings.HasPrefix(query, "SELECT") {
		t.wrote = true
	}
	return t.pending.Queue(translate(query), args...), t.failed
}

func (t *postgresTx) exec(ctx context.Context, query string, args []any) error {
	if _, err := t.queue(query, args); err != nil {
		return err
	}
	if t.pending.Len() < maxPending {
		return nil
	}
	return t.flush(ctx)
}

func (t *postgresTx) change(ctx context.Context, query string, args []any) (n int, err error) {
	queued, err := t.queue(query, args)
	if err != nil {
		return 0, err
	}
	queued.Exec(func(tag pgconn.CommandTag) error {
		n = int(tag.RowsAffected())
		return nil
	})
	err = t.flush(ctx)
	return n, err
}

func (t *postgresTx) query(ctx context.Context, query string, args []any, each func(scanner) error) error {
	queued, err := t.queue(query, args)
	if err != nil {
		return err
	}
	queued.Query(func(rows pgx.Rows) error { return eachRow(rows, each) })
	return t.flush(ctx)
}

func (t *postgresTx) now() time.Time { return t.began.Add(time.Since(t.beganLocal)) }

func (t *postgresTx) rollback() {
	t.pending = new(pgx.Batch)
	if t.conn != nil {
		t.failed = nil
	}
	if err := t.run(context.Background(), callTimeout, `ROLLBACK`); err != nil {
		t.disconnect()
	}
}

// run sends statements that have no arguments.
func (t *postgresTx) run(ctx context.Context, limit time.Duration, script string) error {
	return t.send(ctx, limit, func(ctx context.Context) error {
		_, err := t.conn.Exec(ctx, script)
		return err
	})
}

func (t *postgresTx) define(ctx context.Context, script string) error {
	t.wrote = true
	if err := t.flush(ctx); err != nil {
		return err
	}
	return t.run(ctx, 0, processTables+";"+translateSchema(script))
}

func (t *postgresTx) commit(ctx context.Context, touched []Topic) error {
	if len(touched) > 0 {
		t.pending.Queue(`SELECT pg_notify($1, $2)`, t.p.channel(), t.p.payload(touched))
	}
	began, wrote := t.began.UnixMicro(), t.wrote
	if wrote && !t.committed {
		t.pending.Queue(`DELETE FROM process_commits WHERE began < $1`, t.began.AddDate(0, 0, -7).UnixMicro())
	}
	if wrote {
		t.pending.Queue(`INSERT INTO process_commits VALUES ($1, $2) ON CONFLICT (process) DO UPDATE SET began = $2`,
			t.p.process, began)
	}
	t.pending.Queue(`COMMIT`)
	err := t.flush(context.WithoutCancel(ctx))
	if wrote && errors.Is(err, ErrUnavailable) {
		err = t.awaitOutcome(ctx, &unknownCommit{began: began, cause: err})
	}
	t.committed = t.committed || wrote && err == nil
	return err
}

// noticeForeignWrites has nothing to do, as the listener is notified of them.
func (t *postgresTx) noticeForeignWrites() {}
