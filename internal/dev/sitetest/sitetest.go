// Package sitetest stands in for the web sites and APIs that the examples call.
package sitetest

import (
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
)

// Handler serves the files of a directory, and writes to received each request that is no GET.
func Handler(dir string, received io.Writer) http.Handler {
	files := http.FileServer(http.Dir(dir))
	var writing sync.Mutex
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			r.Header.Del("If-Modified-Since") // A demo edits a file within the second in which it was read.
			files.ServeHTTP(w, r)
			return
		}
		body, _ := io.ReadAll(r.Body) // What has arrived is shown.
		writing.Lock()
		defer writing.Unlock()
		fmt.Fprintf(received, "%s %s\n%s\n\n", r.Method, r.URL.Path, body)
	})
}

// Main is the command site-standin DIR. It prints its address, which is on loopback, and then what it receives.
func Main() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, "Usage: site-standin DIR") }
	flag.Parse()
	if flag.NArg() != 1 {
		flag.Usage()
		os.Exit(2)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("http://%s\n", listener.Addr())
	log.Fatal(http.Serve(listener, Handler(flag.Arg(0), os.Stdout)))
}
