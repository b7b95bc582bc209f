package tracing

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	defaultEndpoint = "http://localhost:4318"
	defaultTimeout  = 10 * time.Second
)

func env(name string) string { return strings.TrimSpace(os.Getenv(name)) }

// option returns the exporter's variable for traces if that is set, and else the one for all signals.
func option(suffix string) (name, value string) {
	name = "OTEL_EXPORTER_OTLP_TRACES_" + suffix
	if env(name) == "" {
		name = "OTEL_EXPORTER_OTLP_" + suffix
	}
	return name, env(name)
}

// wanted reports whether the variables ask for traces.
func wanted() (bool, error) {
	exporters := strings.ToLower(env("OTEL_TRACES_EXPORTER"))
	if strings.EqualFold(env("OTEL_SDK_DISABLED"), "true") || exporters == "none" {
		return false, nil
	}
	if exporters != "" && exporters != "otlp" {
		return false, fmt.Errorf("OTEL_TRACES_EXPORTER is %q, and leather has only otlp and none", exporters)
	}
	_, endpoint := option("ENDPOINT")
	return endpoint != "" || exporters != "", nil
}

// newCollector reads where and how to send. Its errors quote no endpoint or header, which may hold a key.
func newCollector() (c *collector, err error) {
	name, protocol := option("PROTOCOL")
	asJSON := strings.EqualFold(protocol, "http/json")
	if !asJSON && protocol != "" && !strings.EqualFold(protocol, "http/protobuf") {
		return nil, fmt.Errorf("%s is %q, and leather speaks only http/protobuf and http/json; set one, "+
			"and the collector's HTTP port, usually 4318", name, protocol)
	}
	c = &collector{json: asJSON, stopping: make(chan struct{}), http: &http.Client{
		Timeout: defaultTimeout,
		// A redirect would take the headers elsewhere.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	name, endpoint := option("ENDPOINT")
	c.url, err = url.Parse(cmp.Or(endpoint, defaultEndpoint))
	if err != nil || c.url.Host == "" || c.url.Scheme != "http" && c.url.Scheme != "https" {
		return nil, fmt.Errorf("%s is not a URL such as %s", name, defaultEndpoint)
	}
	if name == "OTEL_EXPORTER_OTLP_ENDPOINT" {
		c.url = c.url.JoinPath("v1/traces")
	}
	if name, value := option("TIMEOUT"); value != "" {
		ms, err := strconv.ParseUint(value, 10, 31)
		if err != nil {
			return nil, fmt.Errorf("%s is %q, which is not a number of milliseconds", name, value)
		}
		c.http.Timeout = time.Duration(ms) * time.Millisecond
	}
	name, compression := option("COMPRESSION")
	c.gzip = compression == "gzip"
	if !c.gzip && compression != "" && compression != "none" {
		return nil, fmt.Errorf("%s is %q, and leather has only gzip and none", name, compression)
	}
	c.header, err = headers()
	if err != nil {
		return nil, err
	}
	trust, err := tlsConfig()
	c.http.Transport = &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: trust, IdleConnTimeout: time.Minute}
	return c, err
}

func headers() (http.Header, error) {
	name, list := option("HEADERS")
	header := http.Header{}
	for i, pair := range strings.Split(list, ",") {
		if strings.TrimSpace(pair) == "" {
			continue
		}
		key, escaped, found := strings.Cut(pair, "=")
		value, err := url.PathUnescape(strings.TrimSpace(escaped))
		key = strings.TrimSpace(key)
		if !found || err != nil || key == "" || strings.ContainsAny(key, " :") {
			return nil, fmt.Errorf("entry %d of %s is not name=value, with the value percent-encoded", i+1, name)
		}
		header.Set(key, value)
	}
	return header, nil
}

func tlsConfig() (*tls.Config, error) {
	config := new(tls.Config)
	if name, file := option("CERTIFICATE"); file != "" {
		pem, err := os.ReadFile(file)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("%s: %s holds no certificate", name, file)
		}
	}
	if name, file := option("CLIENT_CERTIFICATE"); file != "" {
		_, key := option("CLIENT_KEY")
		pair, err := tls.LoadX509KeyPair(file, key)
		if err != nil {
			return nil, fmt.Errorf("%s and its key: %w", name, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}
