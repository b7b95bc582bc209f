package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
)

func (w *workspace) refuses(want string, args ...string) {
	w.t.Helper()
	if _, stderr, code := w.try("", args...); code == 0 || !strings.Contains(stderr, want) {
		w.t.Errorf("leather %s: exit %d, want %q in:\n%s", strings.Join(args, " "), code, want, stderr)
	}
}

func TestTLSWithItsOwnCertificate(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	w.env = append(w.env, "LEATHER_API_TOKEN=open-sesame", "LEATHER_TOKEN=open-sesame")
	w.refuses("--tls-addr", "kubeconfig")
	early := w.run("kubeconfig", "--tls-addr", ":7750")
	url := strings.Replace(w.serve("--tls-addr", "127.0.0.1:0").url(), "http:", "https:", 1)
	want := strings.Replace(early, "https://127.0.0.1:7750", url, 1)
	if got := w.run("kubeconfig"); got != want || w.run("kubeconfig", "--server", url) != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
	for _, scope := range []string{"read", "admin"} {
		token := strings.TrimSpace(w.run("token", "create", scope, "--scope", scope))
		if got := w.run("kubeconfig", "--server", url, "--token", token); got != strings.Replace(want, "open-sesame", token, 1) {
			t.Errorf("the config for a token of the scope %s is:\n%s", scope, got)
		}
	}
	w.shows("^default ", "get", "models", "--server", url)
	elsewhere := []string{"get", "models", "--server", url, "--state-dir", "elsewhere"}
	w.refuses("--server-ca", elsewhere...)
	w.shows("^default ", append(elsewhere, "--server-ca", "state/tls.crt")...)
	w.refuses("the token is wrong", "kubeconfig", "--server", url, "--token", "guess")
}

func TestTLSWithAGivenCertificate(t *testing.T) {
	t.Parallel()
	w, donor := newWorkspace(t), httptest.NewTLSServer(nil)
	donor.Close()
	key, err := x509.MarshalPKCS8PrivateKey(donor.TLS.Certificates[0].PrivateKey)
	if err != nil {
		t.Fatal(err)
	}
	cert := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: donor.Certificate().Raw})
	w.write("my.crt", string(cert))
	w.write("my.key", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})))
	w.refuses("go together", "serve", "--tls-addr", "127.0.0.1:0", "--tls-cert", "my.crt")
	w.refuses("needs tls_addr", "serve", "--tls-cert", "my.crt", "--tls-key", "my.key")
	w.refuses("my.crt", "serve", "--tls-addr", "127.0.0.1:0", "--tls-cert", "my.crt", "--tls-key", "my.crt")
	p := w.serve("--tls-addr", "127.0.0.1:0", "--tls-cert", "my.crt", "--tls-key", "my.key", "--api-token", "open-sesame")
	w.write("my.key", "half a renewal")
	w.shows("^default ", "get", "models", "--server", strings.Replace(p.url(), "http:", "https:", 1),
		"--server-ca", "my.crt", "--token", "open-sesame")
	if config := w.run("kubeconfig"); !strings.Contains(config, base64.StdEncoding.EncodeToString(cert)) {
		t.Errorf("the certificate is not in:\n%s", config)
	}
}

func TestAccessNeedsTheTokenOnEveryListener(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	p := w.serve("--api", "--api-addr", "127.0.0.1:0", "--tls-addr", "127.0.0.1:0",
		"--webhook-addr", "127.0.0.1:0", "--api-token", "open-sesame")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(w.textOf("state/tls.crt")))
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
	for listener, scheme := range map[string]string{"api": "http://", "tls": "https://", "webhooks": "http://"} {
		var found []string
		w.eventually(listener+" to listen", func() bool {
			found = regexp.MustCompile(listener + ` listening.* addr=(\S+)`).FindStringSubmatch(p.log())
			return found != nil
		})
		for _, path := range []string{
			"/apis/leather/v1/access", "//apis/leather/v1/access", "/%61pis/leather/v1/access", "/ui/../apis/leather/v1/access",
		} {
			for _, token := range []string{"", "guess", "open-sesame"} {
				req, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, scheme+found[1]+path, nil)
				req.Header.Set("Authorization", "Bearer "+token)
				resp, err := client.Do(req)
				if err != nil {
					t.Fatal(err)
				}
				body, _ := io.ReadAll(resp.Body)
				_ = resp.Body.Close()
				// Whatever starts with /ui is a file of the page, or nothing.
				want := token == "open-sesame" && listener != "webhooks" && !strings.HasPrefix(path, "/ui/")
				if strings.Contains(string(body), "open-sesame") != want {
					t.Errorf("%s %s with the token %q: %s %s", listener, path, token, resp.Status, body)
				}
			}
		}
	}
}
