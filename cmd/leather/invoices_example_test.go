package main

import (
	"encoding/base64"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"leather/internal/dev/modeltest"
)

// shapeOf tells whether the picture in a data URL is wide or tall.
func shapeOf(dataURL string) string {
	_, encoded, _ := strings.Cut(dataURL, ",")
	size, _, err := image.DecodeConfig(base64.NewDecoder(base64.StdEncoding, strings.NewReader(encoded)))
	switch {
	case err != nil:
		return err.Error()
	case size.Width > size.Height:
		return "wide"
	}
	return "tall"
}

// The example's own fixture answers whatever it is sent. Here each answer says what has reached the model.
func TestInvoicesExampleShowsTheModelEachDocument(t *testing.T) {
	t.Parallel()
	w := newWorkspace(t)
	must(t, os.CopyFS(w.path("ws"), os.DirFS("../../examples/invoices")))
	w.run("validate", "--strict", "-f", "ws")
	must(t, os.Remove(w.path("ws/model.yaml")))
	w.model.Reply(func(r modeltest.Request) modeltest.Response {
		var seen []string
		for _, m := range r.Messages {
			for _, words := range []string{"OB-1041", "£412.50", "Счёт за март", "=2026-118", "Шкуры"} {
				if strings.Contains(m.Content, words) {
					seen = append(seen, words)
				}
			}
			for _, picture := range m.Images {
				seen = append(seen, shapeOf(picture))
			}
		}
		answer := `{"supplier": "` + strings.Join(seen, "; ") + `", "number": "=1+1", "date": "d", "total": -2.5, "currency": "c"}`
		return modeltest.Response{Content: answer}
	})
	w.serve("-f", "ws")
	must(t, os.CopyFS(w.path("ws/inbox"), os.DirFS(w.path("ws/samples"))))
	var rows []string
	w.eventually("four rows", func() bool {
		rows = strings.Split(strings.TrimSpace(w.textOf("ws/invoices.csv")), "\n")
		return len(rows) == 5
	})
	slices.Sort(rows[1:])
	want := []string{
		"file,supplier,number,date,total,currency",
		"1-text.pdf,OB-1041; £412.50,'=1+1,d,-2.5,c",
		"2-scan.pdf,tall,'=1+1,d,-2.5,c",
		"3-photo.jpg,wide,'=1+1,d,-2.5,c",
		"4-mail.eml,Счёт за март; =2026-118; Шкуры,'=1+1,d,-2.5,c",
	}
	if diff := cmp.Diff(want, rows); diff != "" {
		t.Errorf("invoices.csv (-want +got):\n%s", diff)
	}
}
