package chattest

import (
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
)

// phoneOwner is the id of the person whose phone the command stands for.
const phoneOwner = "12345"

// TelegramMain is the command telegram-standin. It prints its address, which is on loopback, and serves until it is killed.
// Besides the Bot API it has the phone of one person: POST /say with a text, POST /press with a label, and GET /chat.
func TelegramMain() {
	flag.Usage = func() { fmt.Fprintln(os.Stderr, "Usage: telegram-standin") }
	flag.Parse()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err == nil {
		fmt.Printf("http://%s\n", listener.Addr())
		err = http.Serve(listener, withPhone(NewTelegram()))
	}
	fmt.Fprintln(os.Stderr, err)
	os.Exit(1)
}

func withPhone(t *Telegram) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", t)
	mux.HandleFunc("POST /say", func(_ http.ResponseWriter, r *http.Request) {
		text, _ := io.ReadAll(r.Body) // What has arrived is said.
		t.Say(Incoming{From: phoneOwner, Text: string(text)})
	})
	mux.HandleFunc("POST /press", func(w http.ResponseWriter, r *http.Request) {
		label, _ := io.ReadAll(r.Body) // No button has half a label.
		for _, m := range slices.Backward(t.Messages()) {
			if data := m.Data(string(label)); data != "" {
				t.Press(phoneOwner, m, data)
				return
			}
		}
		http.Error(w, "no message has that button", http.StatusNotFound)
	})
	mux.HandleFunc("GET /chat", func(w http.ResponseWriter, _ *http.Request) {
		for _, m := range t.Messages() {
			fmt.Fprintf(w, "--- message %s\n%s\n", m.ID, m.Text)
			for _, b := range m.Buttons {
				fmt.Fprintf(w, "[%s]\n", b.Label)
			}
		}
	})
	return mux
}
