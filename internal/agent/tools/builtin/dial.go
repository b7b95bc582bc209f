package builtin

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"time"

	"leather/internal/base/httpx"
)

// dialTimeout leaves time for the next address when one does not answer.
const dialTimeout = 10 * time.Second

var (
	// reserved is what is not on the internet, beyond what package netip knows.
	reserved = []netip.Prefix{
		netip.MustParsePrefix("0.0.0.0/8"),
		netip.MustParsePrefix("100.64.0.0/10"),    // carrier NAT and tailnets
		netip.MustParsePrefix("168.63.129.16/32"), // Azure's host services
		netip.MustParsePrefix("192.0.0.0/24"),
		netip.MustParsePrefix("198.18.0.0/15"),
		netip.MustParsePrefix("240.0.0.0/4"),
		netip.MustParsePrefix("2001::/32"), // Teredo and 6to4 carry an IPv4 address of any kind
		netip.MustParsePrefix("2002::/16"),
	}
	globalV6 = netip.MustParsePrefix("2000::/3")
	nat64    = netip.MustParsePrefix("64:ff9b::/96")
)

func isPublic(addr netip.Addr) bool {
	if nat64.Contains(addr) {
		addr = netip.AddrFrom4([4]byte(addr.AsSlice()[12:]))
	}
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && (addr.Is4() || globalV6.Contains(addr)) &&
		!slices.ContainsFunc(reserved, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// allows reports whether an entry of fetch_allow_hosts opens an address of a host.
func allows(entry, host, port string, addr netip.Addr) bool {
	if prefix, err := netip.ParsePrefix(entry); err == nil {
		return prefix.Contains(addr)
	}
	if name, only, err := net.SplitHostPort(entry); err == nil && only == port {
		entry = name
	}
	allowed, err := netip.ParseAddr(strings.Trim(entry, "[]"))
	return err == nil && allowed == addr || strings.EqualFold(entry, strings.TrimSuffix(host, "."))
}

// guardedDial connects to the very addresses that it has checked, so that
// neither a redirect nor a second DNS answer can lead elsewhere.
func (wt *webTools) guardedDial(ctx context.Context, network, address string) (net.Conn, error) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	addrs, err := wt.lookup(ctx, "ip", host)
	if err != nil {
		return nil, err
	}
	err = fmt.Errorf("%s %w; the setting fetch_allow_hosts can open it", host, httpx.ErrPrivateAddress)
	for _, addr := range addrs {
		addr = addr.Unmap()
		opens := func(entry string) bool { return allows(entry, host, port, addr) }
		if !isPublic(addr) && !slices.ContainsFunc(wt.settings().FetchAllowHosts, opens) {
			continue
		}
		limited, cancel := context.WithTimeout(ctx, dialTimeout)
		var conn net.Conn
		conn, err = wt.dial(limited, network, net.JoinHostPort(addr.String(), port))
		cancel()
		if err == nil {
			return conn, nil
		}
	}
	return nil, err
}

// GuardedClient returns a client that reaches only what fetch_page may.
func GuardedClient(settings func() Settings) *http.Client {
	wt := webTools{settings: settings, lookup: net.DefaultResolver.LookupNetIP, dial: new(net.Dialer).DialContext}
	return wt.guardedClient()
}

func (wt *webTools) guardedClient() *http.Client {
	return &http.Client{
		// It has no proxy, which would do the dialling and so escape the check.
		Transport: &http.Transport{DialContext: wt.guardedDial, DisableKeepAlives: true, TLSHandshakeTimeout: dialTimeout},
		CheckRedirect: func(_ *http.Request, via []*http.Request) error {
			if len(via) > maxRedirects {
				return fmt.Errorf("more than %d redirects", maxRedirects)
			}
			return nil
		},
	}
}
