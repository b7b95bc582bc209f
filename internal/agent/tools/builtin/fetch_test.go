package builtin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"
	"testing/synctest"
)

const publicAddress = "203.0.113.7"

// internet is a resolver, and a dialer that leads only to a test's own server.
type internet struct {
	hosts   map[string][]string
	dialled []string
}

func (r *rig) connect(handler http.HandlerFunc) *internet {
	server := httptest.NewServer(handler)
	r.t.Cleanup(server.Close)
	n := &internet{hosts: map[string][]string{"site.test": {publicAddress}, "wiki.test": {"10.1.2.3"}}}
	r.web.lookup = func(_ context.Context, _, host string) (addrs []netip.Addr, _ error) {
		for _, text := range n.hosts[host] {
			addrs = append(addrs, netip.MustParseAddr(text))
		}
		return addrs, nil
	}
	r.web.dial = func(ctx context.Context, network, address string) (net.Conn, error) {
		n.dialled = append(n.dialled, address)
		return new(net.Dialer).DialContext(ctx, network, server.Listener.Addr().String())
	}
	return n
}

func hello(w http.ResponseWriter, req *http.Request) {
	if to := req.FormValue("to"); to != "" {
		http.Redirect(w, req, to, http.StatusFound)
		return
	}
	fmt.Fprint(w, "hello")
}

func TestIsPublic(t *testing.T) {
	for want, addresses := range map[bool]string{
		true: publicAddress + " 2001:db8::1 64:ff9b::cb00:7107",
		false: "127.0.0.2 0.0.0.0 10.0.0.1 172.16.0.1 192.168.0.1 169.254.1.1 100.64.0.1 224.0.0.1 " +
			":: ::1 fe80::1%x fd12::1 ::a00:1 64:ff9b::a00:1 2002:a00:1::",
	} {
		for text := range strings.FieldsSeq(addresses) {
			if isPublic(netip.MustParseAddr(text)) != want {
				t.Errorf("isPublic(%s) = %t", text, !want)
			}
		}
	}
}

func TestFetchChecksTheAddressThatItDials(t *testing.T) {
	r := newRig(t)
	r.space.Yolo = true
	n := r.connect(hello)
	n.hosts["mapped.test"] = []string{"::ffff:10.1.2.3"}
	n.hosts["mixed.test"] = []string{"10.1.2.3", publicAddress}
	n.hosts["proxy.test"] = []string{"203.0.113.8"}
	t.Setenv("HTTP_PROXY", "http://proxy.test")
	for _, address := range []string{"http://wiki.test", "https://mapped.test", "http://site.test/?to=http://wiki.test/"} {
		r.refuses("fetch_allow_hosts", "fetch_page", args{"url": address})
	}
	r.same("hello", r.call("fetch_page", args{"url": "http://mixed.test"}))
	r.same([]string{publicAddress + ":80", publicAddress + ":80"}, n.dialled)

	for entry, opens := range map[string]bool{
		"WIKI.test": true, "wiki.test:80": true, "10.1.2.3": true, "10.0.0.0/8": true, "wiki.test:81": false,
		"test": false, "10.9.0.0/16": false,
	} {
		r.settings.FetchAllowHosts = []string{entry}
		if got := r.call("fetch_page", args{"url": "http://wiki.test"}); (got == "hello") != opens {
			t.Errorf("with %s allowed: %s", entry, got)
		}
	}
	r.refuses("http:// or https://", "fetch_page", args{"url": "file://" + r.path("f")})
}

func TestFetchLimits(t *testing.T) {
	r := newRig(t)
	r.connect(func(w http.ResponseWriter, req *http.Request) {
		switch path := req.URL.Path; path {
		case "/long":
			fmt.Fprint(w, "x"+strings.Repeat("é", maxTextBytes))
		case "/huge":
			fmt.Fprint(w, "<html><p>start</p>"+strings.Repeat(" ", maxPageBytes)+"end")
		case "/latin":
			w.Header().Set("Content-Type", "text/html; charset=iso-8859-1")
			fmt.Fprint(w, "caf\xe9")
		case "/picture":
			fmt.Fprint(w, "\x89PNG\r\n\x1a\n")
		case "/gone":
			http.NotFound(w, req)
		case "/":
			hello(w, req)
		default:
			http.Redirect(w, req, strings.TrimSuffix(path, "r"), http.StatusFound)
		}
	})
	fetch := func(path string) string { return r.call("fetch_page", args{"url": "http://site.test/" + path}) }
	r.same("x"+strings.Repeat("é", maxTextBytes/2-1)+"\n[text cut at 14000 bytes]", fetch("long"))
	r.same("start\n[only the first 2 MiB of the page were read]", fetch("huge"))
	r.same("café", fetch("latin"))
	r.holds("a picture that is damaged or cut short", fetch("picture"))
	r.same("error: fetch site.test: HTTP 404 Not Found", fetch("gone"))
	r.same("hello", fetch("rrrrr"))
	r.holds("more than 5 redirects", fetch("rrrrrr"))
}

func TestFetchGivesUp(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t)
		r.web.lookup = func(context.Context, string, string) ([]netip.Addr, error) {
			return []netip.Addr{netip.MustParseAddr(publicAddress)}, nil
		}
		ours, silent := net.Pipe()
		defer silent.Close()
		r.web.dial = func(context.Context, string, string) (net.Conn, error) { return ours, nil }
		r.refuses("within 30s", "fetch_page", args{"url": "http://site.test"})
	})
}

func TestFetchReturnsReadableText(t *testing.T) {
	r := newRig(t)
	r.connect(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><title>Oak &amp; hide</title><style>p{}</style><nav>Menu</nav><p>Banner</p>
<main><h2>Tanning</h2><script>run()</script><p hidden>No</p><!-- pre --><p>Use   <b>oak</b>en
bark, see <a href="/bark">this</a>.</p><ul><li>Soak<li>Dry</ul><pre>a
  b</pre><table><tr><th>Days<td>9</table></main>`)
	})
	r.same("Title: Oak & hide\n\n## Tanning\n\nUse oaken bark, see this (http://site.test/bark).\n\n"+
		"- Soak\n- Dry\n\n```\na\n  b\n```\n\nDays | 9",
		r.call("fetch_page", args{"url": "http://site.test"}))
}
