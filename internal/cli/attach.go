package cli

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"leather/internal/base/backoff"
	"leather/internal/base/secret"
	"leather/internal/cli/console"
	"leather/internal/cli/output"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/spec/config"
	"leather/internal/work/telemetry/feed"
)

const (
	longestReconnect = 30 * time.Second
	maxEventBytes    = 1 << 20
	// eventTextShown keeps an event to about one line.
	eventTextShown = 200
)

var errRefused = errors.New("refused")

// eventStream follows a server's event stream.
type eventStream struct {
	streams  *output.Streams
	settings *config.Settings
	secrets  *secret.Resolver
	filter   []string
	// last is the sequence number to resume after.
	last int64
	// origin tells the server that numbered it from one that has started since.
	origin string
	web    http.Client
	// socket is set if the server is reached through its state directory.
	socket bool
}

func attachCommand(e *env) *cobra.Command {
	a, once := &eventStream{streams: e.streams}, false
	cmd := &cobra.Command{
		Use:         "attach",
		Short:       "Follow what a server does, a line per event",
		Long:        "Follow what a server does, a line per event. On a terminal, lines are cut to its width.",
		Example:     "leather attach --filter tool.call,scheduler",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "api-addr state-dir server token"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			a.settings, a.secrets = e.settings, e.secrets
			err := a.follow(ctx, once)
			if ctx.Err() != nil {
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringSliceVar(&a.filter, "filter", nil, "Show only these event kinds or sources, separated by commas.")
	cmd.Flags().BoolVar(&once, "no-reconnect", false, "Fail when the connection does.")
	return cmd
}

func (a *eventStream) follow(ctx context.Context, once bool) (err error) {
	for i, name := range a.filter {
		a.filter[i] = strings.TrimSpace(name)
	}
	if a.web.Transport, err = serverTransport(a.settings); err != nil {
		return err
	}
	if s := a.settings; s.Server == "" && !s.IsSet("api_addr") {
		if socket := client.Socket(ctx, s.Location()); socket != nil {
			a.web.Transport, a.socket = socket, true
		}
	}
	pauses := backoff.Exponential{Base: time.Second, Max: longestReconnect}
	for failures := 1; ; failures++ {
		token, err := a.token(ctx)
		if err != nil {
			return err
		}
		connected, err := a.stream(ctx, token)
		if err == nil || once || ctx.Err() != nil || errors.Is(err, errRefused) ||
			errors.As(err, new(*tls.CertificateVerificationError)) {
			return err
		}
		if connected {
			failures = 1
		}
		pause := pauses.Pause(failures)
		a.streams.Warnf("%s; trying again in %s", a.secrets.Scrub(err.Error()), pause)
		_ = backoff.Sleep(ctx, pause) // The next try reports the end of ctx.
	}
}

func (a *eventStream) token(ctx context.Context) (string, error) {
	s := a.settings
	if a.socket {
		return "", nil
	}
	if given := cmp.Or(s.Token, s.APIToken); !given.IsZero() {
		return a.secrets.Resolve(ctx, given, s.WorkDir)
	}
	if s.Server != "" {
		return "", errors.New("--server needs --token")
	}
	data, err := os.ReadFile(filepath.Join(s.StateDir, server.TokenFile))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no %s in %s; start leather serve first", server.TokenFile, s.StateDir)
	}
	return strings.TrimSpace(string(data)), err
}

// stream prints events until the connection ends, and returns nil if the server ended it.
func (a *eventStream) stream(ctx context.Context, token string) (connected bool, err error) {
	base := strings.TrimRight(cmp.Or(a.settings.Server, "http://"+a.settings.APIAddr), "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/api/devtools/events", nil)
	if err != nil {
		return false, errors.Join(errRefused, err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if a.last > 0 {
		req.Header.Set("Last-Event-ID", strconv.FormatInt(a.last, 10))
		req.Header.Set(feed.OriginHeader, a.origin)
	}
	resp, err := a.web.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return false, fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
	} else if resp.StatusCode != http.StatusOK {
		return false, fmt.Errorf("%s %w with %s; is it the server of %s?", req.URL.Host, errRefused, resp.Status, a.settings.StateDir)
	}
	if origin := resp.Header.Get(feed.OriginHeader); origin != a.origin {
		a.origin, a.last = origin, 0
	}
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxEventBytes)
	for kind := ""; lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); {
		case field == "event":
			kind = value
		case field == "data" && kind == "gap":
			a.streams.Warn("some events were missed")
		case field == "data":
			var event feed.Event
			if err := json.Unmarshal([]byte(value), &event); err != nil {
				return true, fmt.Errorf("read an event: %w", err)
			}
			if err := a.print(event); err != nil {
				return true, fmt.Errorf("the output %w an event: %w", errRefused, err)
			}
		}
	}
	return true, lines.Err()
}

func (a *eventStream) print(e feed.Event) error {
	a.last = e.Seq
	if len(a.filter) > 0 && !slices.Contains(a.filter, e.Kind) && !slices.Contains(a.filter, e.Source) {
		return nil
	}
	p := e.Payload
	if text := []rune(p.Text); len(text) > eventTextShown {
		p.Text = string(text[:eventTextShown]) + "…"
	}
	if p.Text != "" {
		p.Text = strconv.Quote(p.Text)
	}
	// The ids come last, where a narrow terminal cuts.
	line := fmt.Sprintf("%s  %-18s  %-9s  %s", e.At.Local().Format(time.TimeOnly), e.Kind, e.Source, e.EntityID)
	if e.Err != "" {
		line += fmt.Sprintf(" err=%q", e.Err)
	}
	for _, detail := range [][2]string{
		{"curing", p.Curing}, {"tool", p.Tool}, {"text", p.Text}, {"hide", p.HideID}, {"run", p.Run},
	} {
		if detail[1] != "" {
			line += " " + detail[0] + "=" + detail[1]
		}
	}
	return a.streams.PrintFitted(console.OneLine(line))
}
