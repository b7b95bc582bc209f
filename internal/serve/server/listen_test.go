package server_test

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/serve/client"
	"leather/internal/serve/server"
	"leather/internal/serve/wire"
	"leather/internal/work/intake"
	"leather/store"
)

func TestWhoMayCallOverTCP(t *testing.T) {
	secretFile := filepath.Join(t.TempDir(), "secret")
	hooks := api.Set{}
	for name, path := range map[string]string{"in": "/webhooks/in", "greedy": wire.Prefix + "/agents"} {
		hook := &api.Webhook{
			Header: api.NewHeader(api.KindWebhook, name), Spec: api.WebhookSpec{Path: path, Secret: api.Secret{File: secretFile}},
		}
		api.Default(hook)
		hooks[hook.Ref()] = hook
	}
	f := setup(t, &server.Live{Webhooks: &intake.Webhooks{
		Catalog: hooks, Secrets: new(secret.Resolver), Log: slog.New(slog.DiscardHandler), Counted: func(api.Ref) {},
	}})
	for _, pattern := range []string{"/status", "/api/devtools/"} {
		f.server.Handle(pattern, api.ScopeRead, http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	}
	token := func() (string, error) { return "sesame", nil }
	local := f.server.TCP(token, &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	public, only := f.server.TCP(token, &net.TCPAddr{IP: net.IPv4zero}), f.server.WebhooksOnly()
	const agents, bearer, reachedWebhook = wire.Prefix + "/agents", "Authorization: Bearer sesame", http.StatusMethodNotAllowed
	for name, tc := range map[string]struct {
		handler       http.Handler
		path, headers string
		want          int
	}{
		"resources need the token on loopback": {local, agents, "", 401},
		"a wrong token fails":                  {local, agents, "Authorization: Bearer nope", 401},
		"the token opens them":                 {public, agents, bearer, 200},
		"not as a parameter":                   {local, agents + "?token=sesame", "", 401},
		"an escaped path needs it too":         {local, "/%61pis/leather/v1/agents/..%2F..%2F..%2F..%2Fx", "", 401},
		"devtools needs it on loopback":        {local, "/api/devtools/snapshot", "", 401},
		"devtools takes it as a parameter":     {local, "/api/devtools/snapshot?token=sesame", "", 200},
		"classic routes are open on loopback":  {local, "/status", "", 200},
		"but not off it":                       {public, "/status", "", 401},
		"nor under another name":               {local, "/status", "Host: rebound.test", 401},
		"nor through a proxy":                  {local, "/status", "X-Forwarded-For: 192.0.2.1", 401},
		"whichever header that sets":           {local, "/status", "X-Real-IP: 192.0.2.1", 401},
		"or if it sets none":                   {local, "/status", "Proto: HTTP/1.0", 401},
		"nor to a token that is revoked":       {local, "/status", "Authorization: Bearer leather_GONE", 401},
		"a script's own header is ignored":     {local, "/status", "Authorization: Bearer nope", 200},
		"another origin cannot read":           {local, "/status", "Origin: http://localhost:3000", 403},
		"even with the token":                  {local, agents, bearer + "|Sec-Fetch-Site: same-site", 403},
		"our own origin can":                   {local, "/status", "Origin: http://localhost:7749", 200},
		"a link may lead to the console":       {local, "/ui/", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: document", 200},
		"but nowhere else":                     {local, "/status", "Sec-Fetch-Site: cross-site|Sec-Fetch-Dest: document", 403},
		"the page needs no token":              {public, "/ui/", "", 200},
		"but is not on the webhook listener":   {only, "/ui/", "", 404},
		"health is open":                       {public, "/healthz", "", 200},
		"webhooks are open under any name":     {public, "/webhooks/in", "Host: hooks.test", reachedWebhook},
		"the webhook listener has webhooks":    {only, "/webhooks/in", "", reachedWebhook},
		"and health":                           {only, "/healthz", "", 200},
		"and nothing else":                     {only, agents, bearer, 404},
	} {
		req := httptest.NewRequestWithContext(t.Context(), http.MethodGet, "http://localhost:7749"+tc.path, nil)
		for header := range strings.SplitSeq(tc.headers, "|") {
			key, value, _ := strings.Cut(header, ": ")
			req.Header.Set(key, value)
			switch key {
			case "Host":
				req.Host = value
			case "Proto":
				req.ProtoMajor, req.ProtoMinor, _ = http.ParseHTTPVersion(value)
			}
		}
		reply := httptest.NewRecorder()
		tc.handler.ServeHTTP(reply, req)
		if reply.Code != tc.want {
			t.Errorf("%s: %d %s, want %d", name, reply.Code, reply.Body, tc.want)
		}
	}
}

func TestSocketWorksInADeepDirectory(t *testing.T) {
	f := setup(t, &server.Live{})
	dir := filepath.Join(t.TempDir(), strings.Repeat("deep", 40))
	path := filepath.Join(dir, "leather.sock")
	f.check(os.Mkdir(dir, 0o700))
	f.check(os.WriteFile(path, nil, 0o600)) // as dead as what a killed server leaves
	l, err := wire.ListenSocket(store.Location{Dir: dir})
	f.check(err)
	web := &httptest.Server{Listener: l, Config: server.NewHTTP(f.server, slog.New(slog.DiscardHandler))}
	web.Start()
	if _, err := wire.ListenSocket(store.Location{Dir: dir}); err == nil {
		t.Error("took the socket of a running server")
	}
	info, err := os.Stat(path)
	f.check(err)
	f.equal(os.ModeSocket|0o600, info.Mode())

	f.apply(agent("sorter", "Hi."))
	f.client, err = client.Local(t.Context(), client.Options{StateDir: dir, Handler: server.InProcess(nil)})
	f.check(err)
	f.equal([]string{"sorter"}, f.names(all("agents")))
	f.check(f.client.Close())
	web.Close()
	if _, err := os.Stat(path); err == nil {
		t.Error("the socket outlives its listener")
	}
}

func TestTokenIsGeneratedOnce(t *testing.T) {
	f := setup(t, nil)
	dir, secrets := f.store.Dir(), new(secret.Resolver)
	first, err := server.Token(t.Context(), dir, api.Secret{}, secrets)
	f.check(err)
	second, err := server.Token(t.Context(), dir, api.Secret{}, secrets)
	f.check(err)
	kept, err := os.ReadFile(filepath.Join(dir, "devtools.token"))
	f.check(err)
	f.equal([]any{true, first, first + "\n"}, []any{regexp.MustCompile(`^[0-9a-f]{64}$`).MatchString(first), second, string(kept)})

	secrets.Setting = func(string) string { return "from the settings" }
	given, err := server.Token(t.Context(), dir, api.Secret{Setting: "api_token"}, secrets)
	f.check(err)
	f.equal("from the settings", given)
}

func TestThoseWhoStartTogetherShareOneToken(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "state")
	tokens := make([]string, 16)
	var starting sync.WaitGroup
	for i := range tokens {
		starting.Go(func() {
			var err error
			tokens[i], err = server.Token(t.Context(), dir, api.Secret{}, new(secret.Resolver))
			if err != nil {
				t.Error(err)
			}
		})
	}
	starting.Wait()
	if distinct := slices.Compact(tokens); len(distinct) != 1 || distinct[0] == "" {
		t.Errorf("tokens = %q, want one", distinct)
	}
}
