package cli

import (
	"bufio"
	"cmp"
	"context"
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

	"leather/internal/feed"
)

const (
	longestReconnect = 30 * time.Second
	maxEventBytes    = 1 << 20
	// eventTextShown keeps an event to about one line.
	eventTextShown = 200
)

var errRefused = errors.New("refused")

// attachment follows a server's event stream.
type attachment struct {
	*env
	filter []string
	// last is the sequence number to resume after.
	last int64
}

func attachCommand(e *env) *cobra.Command {
	a, once := &attachment{env: e}, false
	cmd := &cobra.Command{
		Use:         "attach",
		Short:       "Follow what a server does, a line per event",
		Long:        "Follow what a server does, a line per event. The server needs --api.",
		Example:     "leather attach --filter tool.call,scheduler",
		Args:        cobra.NoArgs,
		Annotations: map[string]string{helpSettings: "api-addr state-dir server token"},
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx, stop := interruptible(cmd.Context())
			defer stop()
			if err := a.follow(ctx, once); ctx.Err() == nil {
				return err
			}
			return nil
		},
	}
	cmd.Flags().StringSliceVar(&a.filter, "filter", nil, "Show only these event kinds or sources, separated by commas.")
	cmd.Flags().BoolVar(&once, "no-reconnect", false, "Fail when the connection does.")
	return cmd
}

func (a *attachment) follow(ctx context.Context, once bool) error {
	for i, name := range a.filter {
		a.filter[i] = strings.TrimSpace(name)
	}
	for pause := time.Second; ; pause = min(2*pause, longestReconnect) {
		token, err := a.token(ctx)
		if err != nil {
			return err
		}
		connected, err := a.stream(ctx, token)
		if err == nil || once || ctx.Err() != nil || errors.Is(err, errRefused) {
			return err
		}
		if connected {
			pause = time.Second
		}
		a.warn(fmt.Sprintf("%s; trying again in %s", a.secrets.Scrub(err.Error()), pause))
		select {
		case <-time.After(pause):
		case <-ctx.Done():
		}
	}
}

func (a *attachment) token(ctx context.Context) (string, error) {
	s := a.settings
	if given := cmp.Or(s.Token, s.APIToken); !given.IsZero() {
		return a.secrets.Resolve(ctx, given, s.WorkDir)
	} else if s.Server != "" {
		return "", errors.New("--server needs --token")
	}
	data, err := os.ReadFile(filepath.Join(s.StateDir, "devtools.token"))
	if errors.Is(err, fs.ErrNotExist) {
		return "", fmt.Errorf("there is no devtools.token in %s; start leather serve --api first", s.StateDir)
	}
	return strings.TrimSpace(string(data)), err
}

// stream prints events until the connection ends, and returns nil if the server ended it.
func (a *attachment) stream(ctx context.Context, token string) (connected bool, err error) {
	base := strings.TrimRight(cmp.Or(a.settings.Server, "http://"+a.settings.APIAddr), "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, base+"/api/devtools/events", nil)
	if err != nil {
		return false, errors.Join(errRefused, err)
	}
	req.Header.Set("Authorization", "Bearer "+token)
	if a.last > 0 {
		req.Header.Set("Last-Event-ID", strconv.FormatInt(a.last, 10))
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return false, err
	}
	defer resp.Body.Close()
	if resp.StatusCode >= http.StatusInternalServerError {
		return false, fmt.Errorf("%s answered %s", req.URL.Host, resp.Status)
	} else if resp.StatusCode != http.StatusOK {
		return false, fmt.Errorf("%s %w with %s; is it the server of %s?", req.URL.Host, errRefused, resp.Status, a.settings.StateDir)
	}
	lines := bufio.NewScanner(resp.Body)
	lines.Buffer(nil, maxEventBytes)
	for kind := ""; lines.Scan(); {
		switch field, value, _ := strings.Cut(lines.Text(), ": "); {
		case field == "event":
			kind = value
		case field == "data" && kind == "gap":
			a.warn("some events were missed")
		case field == "data":
			var event feed.Event
			if err := json.Unmarshal([]byte(value), &event); err != nil {
				return true, fmt.Errorf("read an event: %w", err)
			}
			a.print(event)
		}
	}
	return true, lines.Err()
}

func (a *attachment) print(e feed.Event) {
	if a.last = e.Seq; len(a.filter) > 0 && !slices.Contains(a.filter, e.Kind) && !slices.Contains(a.filter, e.Source) {
		return
	}
	p := e.Payload
	if text := []rune(p.Text); len(text) > eventTextShown {
		p.Text = string(text[:eventTextShown]) + "…"
	}
	line := fmt.Sprintf("%s  %-18s  %-9s  %s", e.At.Local().Format(time.TimeOnly), e.Kind, e.Source, e.EntityID)
	for _, detail := range [][2]string{{"curing", p.Curing}, {"hide", p.HideID}, {"tool", p.Tool}, {"run", p.Run}} {
		if detail[1] != "" {
			line += " " + detail[0] + "=" + detail[1]
		}
	}
	if p.Text != "" {
		line += fmt.Sprintf(" text=%q", p.Text)
	}
	if e.Err != "" {
		line += fmt.Sprintf(" err=%q", e.Err)
	}
	fmt.Fprintln(a.out, oneLine(line))
}
