package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	connectTimeout = 5 * time.Second
	// callTimeout ends a call whose connection has died unnoticed while the database is there.
	callTimeout = time.Minute
)

// The second halves of the advisory locks' keys. The first is the schema's OID.
const (
	// writeLock is held by each write transaction.
	writeLock = iota + 1
	// useLock is shared by all who have the store open, and a restore takes it alone.
	useLock
)

const (
	codeDiskFull    = "53100"
	codeLockTimeout = "55P03"
	codeReadOnly    = "25006"
)

// postgres is the PostgreSQL engine. It has a pool that reads, a connection that writes and one that listens.
type postgres struct {
	config *pgxpool.Config
	pool   *pgxpool.Pool
	tx     *postgresTx
	topics *topics
	// process tells this open store from all others.
	process int64
	// schema is the OID of the schema that holds the tables.
	schema atomic.Int32
	// clockOffset is how far the database's clock is ahead of this machine's.
	clockOffset atomic.Int64
	// statements counts those that have been sent.
	statements atomic.Int64
	// availability ends when the listener loses its connection, and is replaced at each attempt to reconnect.
	availability atomic.Pointer[availability]
	// reconnectedAt is when the listener last reconnected.
	reconnectedAt atomic.Pointer[time.Time]
	stopListening func()
}

// newPostgres connects to nothing yet.
func newPostgres(address string) (*postgres, error) {
	if _, err := parseURL(address); err != nil {
		return nil, fmt.Errorf("store %w", err)
	}
	config, err := pgxpool.ParseConfig(address)
	if err != nil {
		// The message quotes the URL first.
		parts := strings.Split(err.Error(), "`: ")
		return nil, fmt.Errorf("its URL or a PG variable cannot be used: %s", parts[len(parts)-1])
	}
	conn := config.ConnConfig
	if conn.ConnectTimeout == 0 {
		conn.ConnectTimeout = connectTimeout
	}
	keepAlive := net.KeepAliveConfig{Enable: true, Idle: 5 * time.Second, Interval: 2 * time.Second, Count: 3}
	dialer := &net.Dialer{KeepAliveConfig: keepAlive}
	conn.DialFunc = dialer.DialContext
	conn.RuntimeParams["client_encoding"] = "UTF8"
	if conn.RuntimeParams["application_name"] == "" {
		conn.RuntimeParams["application_name"] = "leather"
	}
	if !strings.Contains(address, "pool_max_conns=") {
		config.MaxConns = maxReaders
	}
	p := &postgres{config: config, process: rand.Int64()}
	config.AfterConnect = p.prepare
	config.PingTimeout = pingTimeout
	p.tx = &postgresTx{p: p, outcomeTimeout: defaultOutcomeTimeout}
	p.availability.Store(newAvailability())
	return p, nil
}

func openPostgres(ctx context.Context, address string, t *topics) (*postgres, error) {
	p, err := newPostgres(address)
	if err != nil {
		return nil, err
	}
	p.topics = t
	p.pool, err = pgxpool.NewWithConfig(context.WithoutCancel(ctx), p.config)
	if err != nil {
		return nil, err
	}
	if err := p.startListening(ctx); err != nil {
		p.pool.Close()
		return nil, err
	}
	return p, nil
}

// sessionSettings make the server drop a client that is frozen or cut off, and plan as SQLite
// does: once, and by index, as a queue's statistics are stale whenever it matters.
// They also turn synchronous_commit on, because what has been acknowledged must be on disk.
const sessionSettings = `SET idle_in_transaction_session_timeout = '4s'; SET statement_timeout = 0; SET idle_session_timeout = 0;
	SET tcp_keepalives_idle = 5; SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3; SET tcp_user_timeout = '15s';
	SET default_transaction_isolation = 'read committed';
	SET plan_cache_mode = force_generic_plan; SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off;
	SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`

// prepare sets a new connection up, and keeps it to one schema.
func (p *postgres) prepare(ctx context.Context, conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	if encoding := conn.PgConn().ParameterStatus("server_encoding"); encoding != "UTF8" && encoding != "SQL_ASCII" {
		return fmt.Errorf("it has the encoding %s; create it with ENCODING 'UTF8'", encoding)
	}
	if _, err := conn.Exec(ctx, sessionSettings); err != nil {
		return err
	}
	var schema int32
	err := conn.QueryRow(ctx, `SELECT oid::int, set_config('search_path', quote_ident(nspname), false)
		FROM pg_namespace WHERE nspname = current_schema()`).Scan(&schema, nil)
	if errors.Is(err, pgx.ErrNoRows) {
		return errors.New("its search_path names no schema that exists and that this user may use")
	}
	if err != nil {
		return err
	}
	p.schema.Store(schema)
	return nil
}

func (p *postgres) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, p.config.ConnConfig)
	if err != nil {
		return nil, unavailable(err)
	}
	if err := p.prepare(ctx, conn); err != nil {
		defer closeConn(conn)
		return nil, classify(conn, err)
	}
	return conn, nil
}

func closeConn(conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	_ = conn.Close(ctx) // The socket is closed in any case.
}

// unavailable returns an [ErrUnavailable] with the text of err. It does not wrap err, as a timeout in that is not the caller's.
func unavailable(err error) error {
	if errors.Is(err, ErrUnavailable) {
		return err
	}
	lines := strings.Split(err.Error(), "\n") // There is one for each attempt to connect.
	return fmt.Errorf("%w: %s", ErrUnavailable, strings.TrimSpace(lines[len(lines)-1]))
}

// classify makes an [ErrUnavailable] of an error that cost the connection, or that came from a standby.
func classify(conn *pgx.Conn, err error) error {
	if hasCode(err, codeReadOnly) {
		closeConn(conn)
	}
	if err != nil && conn.IsClosed() {
		return unavailable(err)
	}
	return err
}

func hasCode(err error, code string) bool {
	e, ok := errors.AsType[*pgconn.PgError](err)
	return ok && e.Code == code
}

// call runs fn, and interrupts it when the database is found to be unavailable or the limit has passed.
// A limit of 0 is none.
func (p *postgres) call(ctx context.Context, limit time.Duration, fn func(context.Context) error) error {
	available := p.available()
	if available.Err() != nil {
		return context.Cause(available)
	}
	bounded, cancel := context.WithCancel(ctx)
	defer cancel()
	stop := context.AfterFunc(available, cancel)
	defer stop()
	if limit > 0 {
		timer := time.AfterFunc(limit, cancel)
		defer timer.Stop()
	}
	err := fn(bounded)
	switch {
	case err == nil || bounded.Err() == nil:
		return err
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case available.Err() != nil:
		return context.Cause(available)
	}
	return fmt.Errorf("%w: no answer within %s", ErrUnavailable, limit)
}

func (p *postgres) statementCount() int64 { return p.statements.Load() }

func (p *postgres) query(ctx context.Context, query string, args []any, each func(scanner) error) error {
	p.statements.Add(1)
	args, err := encode(args)
	if err != nil {
		return err
	}
	return p.call(ctx, callTimeout, func(ctx context.Context) error {
		canRetry, err := p.queryOnce(ctx, query, args, each)
		if canRetry {
			p.pool.Reset() // Its connections may be older than a restart of the server.
			_, err = p.queryOnce(ctx, query, args, each)
		}
		return err
	})
}

// queryOnce runs a query on one connection of the pool. It can be retried if that was lost before the first row.
func (p *postgres) queryOnce(ctx context.Context, query string, args []any, each func(scanner) error) (canRetry bool, err error) {
	conn, err := p.pool.Acquire(ctx)
	if err != nil {
		return false, unavailable(err)
	}
	defer conn.Release()
	gotRow := false
	rows, _ := conn.Query(ctx, translate(query), args...) // The rows carry the error.
	err = eachRow(rows, func(row scanner) error {
		gotRow = true
		return each(row)
	})
	err = classify(conn.Conn(), err)
	return !gotRow && ctx.Err() == nil && errors.Is(err, ErrUnavailable), err
}

var errReadOnly = errors.New("a write outside a transaction")

func (p *postgres) exec(context.Context, string, []any) error          { return errReadOnly }
func (p *postgres) change(context.Context, string, []any) (int, error) { return 0, errReadOnly }

func (p *postgres) writing() transaction       { return p.tx }
func (p *postgres) available() context.Context { return p.availability.Load() }
func (p *postgres) now() time.Time             { return time.Now().Add(time.Duration(p.clockOffset.Load())) }

func (p *postgres) close() error {
	p.stopListening()
	p.tx.disconnect()
	p.pool.Close()
	return nil
}
