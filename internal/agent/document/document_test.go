package document

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/japanese"
	"golang.org/x/text/encoding/unicode"

	"leather/internal/dev/pdftest"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// sample returns a file that testdata/make.sh has made.
func sample(name string) File {
	return File{Name: name, Content: must(os.ReadFile("testdata/" + name))}
}

func convert(t *testing.T, f File) *Document {
	t.Helper()
	d, err := Convert(t.Context(), f)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func same[T any](t *testing.T, want, got T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}

// inOrder checks that a text has each part after the one before, however its lines are broken.
func inOrder(t *testing.T, text string, parts ...string) {
	t.Helper()
	rest := oneLine(text)
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			t.Fatalf("%q is missing or out of order in:\n%s", part, text)
		}
	}
}

func isFault(t *testing.T, err error, reason Reason, words string) {
	t.Helper()
	fault, ok := errors.AsType[*Error](err)
	if !ok || fault.Reason != reason || !strings.Contains(fault.Message, words) {
		t.Errorf("the error is %#v, want %s with %q", err, reason, words)
	}
}

func saved(coding encoding.Encoding, text string) []byte {
	return must(coding.NewEncoder().Bytes([]byte(text)))
}

func TestTextAsPeopleSaveIt(t *testing.T) {
	const row = "Müller;Köln;12 €\n"
	const russian = "Счёт на оплату за март"
	const fields = "a.txt\x00b.txt\x00c.txt\x008=FIX.4.2\x019=65\x01\x1e{}\n"
	crashed := "stopping\n" + strings.Repeat("\x00", 4096) + "started\n"
	for name, c := range map[string]struct {
		mediaType string
		content   []byte
		want      string
		warns     bool
	}{
		"UTF-8":                     {content: []byte(row), want: row},
		"with a mark":               {content: []byte("\ufeff" + row), want: row},
		"UTF-16":                    {content: saved(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), russian), want: russian},
		"UTF-16 without a mark":     {content: saved(unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM), row), want: row},
		"a mark beats a charset":    {mediaType: "text/csv; charset=latin1", content: []byte("\ufeff" + row), want: row},
		"declared Windows-1252":     {mediaType: "text/csv; charset=windows-1252", content: saved(charmap.Windows1252, row), want: row},
		"declared Shift JIS":        {mediaType: must(WithEncoding("", "sjis")), content: saved(japanese.ShiftJIS, "請求書"), want: "請求書"},
		"UTF-8 that is named ASCII": {mediaType: "text/plain; charset=us-ascii", content: []byte(row), want: row},
		"undeclared Windows-1252":   {content: saved(charmap.Windows1252, row), want: row, warns: true},
		"a stray byte in UTF-8":     {content: []byte("größe \xff ok"), want: "größe \uFFFD ok"},
		"a stray byte in ASCII":     {content: []byte("ok \xff\x00 ok"), want: "ok ÿ\x00 ok", warns: true},
		"text that is called a PNG": {mediaType: "image/png", content: []byte("Not found"), want: "Not found"},
		"Markdown with a tag":       {content: []byte("<p>Hi</p>\n# Title"), want: "<p>Hi</p>\n# Title"},
		"a note with headers":       {content: []byte("From: Ann\nDate: today\n\nHi"), want: "From: Ann\nDate: today\n\nHi"},
		"markup declared as text":   {mediaType: "text/plain", content: []byte("<html>a"), want: "<html>a"},
		"UTF-8 named Latin-1":       {mediaType: "application/json; charset=ISO-8859-1", content: []byte(row), want: row},
		"a charset browsers blank":  {mediaType: "text/plain; charset=iso-2022-kr", content: []byte("Hi"), want: "Hi"},
		"JSON declared as a page":   {mediaType: "text/html", content: []byte(`["<a@b>  &lt;"]`), want: `["<a@b>  &lt;"]`},
		"lines declared as a page":  {mediaType: "text/html", content: []byte("a\n  b\n"), want: "a\n  b\n"},
		"fields between controls":   {content: []byte(fields), want: fields},
		"a log after a crash":       {content: []byte(crashed), want: crashed},
		"a page": {
			content: []byte("<!DOCTYPE html><nav>menu</nav><p>a <a href=https://b.test>b"), want: "a b (https://b.test)",
		},
		"a page that names its encoding": {
			content: saved(charmap.Windows1251, "<html><meta charset=windows-1251>"+russian), want: russian,
		},
		"nothing": {},
	} {
		t.Run(name, func(t *testing.T) {
			d := convert(t, File{MediaType: c.mediaType, Content: c.content})
			same(t, c.want, d.Text)
			same(t, c.warns, len(d.Warnings) > 0)
		})
	}
	_, err := Convert(t.Context(), File{Name: "bill.txt", Content: saved(charmap.Windows1251, russian)})
	isFault(t, err, UnknownEncoding, "bill.txt is not UTF-8")
}

func TestOneReportFromEachProducer(t *testing.T) {
	for name, row := range map[string]string{
		"chromium.pdf": "Saddle soap 3 12.50\n", "libreoffice.pdf": "Saddle soap 3 12.50\n",
		"libreoffice.docx": "| Saddle soap | 3 | 12.50 |\n", "report.html": "Saddle soap | 3 | 12.50\n",
	} {
		t.Run(name, func(t *testing.T) {
			// The bytes alone say what it is.
			d := convert(t, File{Content: sample(name).Content})
			inOrder(t, d.Text,
				"The left column begins here and runs over several lines, so that a reader who goes across the page would mix it up.",
				"The right column comes second and also has several lines", "Waxed thread",
				"Счёт на оплату", "Σύνολο προς πληρωμή", "שלום עולם")
			if !strings.Contains(d.Text, row) || len(d.Images) > 0 {
				t.Errorf("want the row %q and no picture, got %d with:\n%s", row, len(d.Images), d.Text)
			}
		})
	}
}

func TestAScanIsAPictureOfEachPage(t *testing.T) {
	d := convert(t, sample("scan.pdf"))
	same(t, "[Page 1 of 2]\n\n[Image 1: page 1 of scan.pdf]\n\n[Page 2 of 2]\n\n[Image 2: page 2 of scan.pdf]", d.Text)
	for _, page := range d.Images {
		same(t, image.Pt(942, 1219), must(jpeg.Decode(bytes.NewReader(page.Data))).Bounds().Size())
		same(t, false, page.Optional)
	}
	blank := convert(t, File{Content: pdftest.Text(1, 0)})
	same(t, 0, len(blank.Images))
}

// onePage returns a PDF with a page, its content and further objects, which are numbered from 6.
func onePage(catalog, page, content string, more ...string) File {
	return File{Name: "a.pdf", Content: pdftest.Of(append([]string{
		"<< /Type /Catalog /Pages 2 0 R " + catalog + " >>", "<< /Type /Pages /Count 1 /Kids [3 0 R] >>",
		"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 200 200] /Contents 4 0 R /Resources << /Font << /F 5 0 R >> >> " + page + " >>",
		content, "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
	}, more...)...)}
}

func TestAScanWithAStampKeepsItsPicture(t *testing.T) {
	const pixel, stamp = " cm BI /W 1 /H 1 /BPC 8 /CS /G ID 0 EI Q ", "BT /F 9 Tf 9 9 Td (Scanned with an app) Tj ET"
	for name, scan := range map[string]string{
		"whole":     "q 200 0 0 200 0 0" + pixel,
		"in strips": "q 200 0 0 60 0 0" + pixel + "q 200 0 0 60 0 60" + pixel + "q 200 0 0 60 0 120" + pixel,
		"wrapped":   "q 2 0 0 2 0 0 cm /X Do Q ",
	} {
		t.Run(name, func(t *testing.T) {
			d := convert(t, onePage("", "/Resources << /Font << /F 5 0 R >> /XObject << /X 6 0 R >> >>",
				pdftest.Stream("", scan+stamp), pdftest.Stream("/Subtype /Form /BBox [0 0 200 200]", "q 99 0 0 99 0 0"+pixel)))
			inOrder(t, d.Text, "Scanned with an app", "[Image 1: page 1 of a.pdf]")
			same(t, false, d.Images[0].Optional)
		})
	}
}

func TestAFewWrappedWordsAreNoScan(t *testing.T) {
	d := convert(t, onePage("", "/Resources << /Font << /F 5 0 R >> /XObject << /X 6 0 R >> >>", pdftest.Stream("", "/X Do"),
		pdftest.Stream("/Subtype /Form /BBox [0 0 200 200]", "1 1 198 198 re S BT /F 9 Tf 9 9 Td (Paid) Tj ET")))
	same(t, "[Page 1 of 1]\nPaid", d.Text)
}

func TestWhatIsTypedIntoAFormIsRead(t *testing.T) {
	d := convert(t, onePage("/AcroForm << /Fields [6 0 R] >>", "/Annots [6 0 R]",
		pdftest.Stream("", "BT /F 9 Tf 10 100 Td (Total:) Tj ET"),
		"<< /Type /Annot /Subtype /Widget /FT /Tx /T (total) /V (99.50) /F 4 /Rect [50 95 150 110] /AP << /N 7 0 R >> >>",
		pdftest.Stream("/Subtype /Form /BBox [0 0 100 15] /Resources << /Font << /F 5 0 R >> >>", "BT /F 9 Tf 0 5 Td (99.50) Tj ET")))
	inOrder(t, d.Text, "Total:", "99.50")
}

func TestPicturesAreTurnedUpright(t *testing.T) {
	for _, name := range []string{"sideways.jpg", "sideways.png", "sideways.webp", "upright.gif"} {
		d := convert(t, sample(name))
		same(t, "[Image 1: "+name+"]", d.Text)
		picture := must(jpeg.Decode(bytes.NewReader(d.Images[0].Data)))
		red, _, _, _ := picture.At(30, 10).RGBA()
		_, _, blue, _ := picture.At(30, 70).RGBA()
		if picture.Bounds().Size() != image.Pt(60, 80) || red < 0xe000 || blue < 0xe000 {
			t.Errorf("%s is %v, with red %x on top and blue %x below", name, picture.Bounds(), red, blue)
		}
	}
}

func transparent(width, height int) File {
	var data bytes.Buffer
	_ = png.Encode(&data, image.NewPaletted(image.Rect(0, 0, width, height), color.Palette{color.Transparent}))
	return File{Name: "a.png", Content: data.Bytes()}
}

func TestPicturesAreScaledDownOnWhite(t *testing.T) {
	for from, to := range map[image.Point]image.Point{{2000, 1500}: {1238, 928}, {3136, 200}: {1568, 100}, {1, 1}: {32, 32}} {
		sent := convert(t, transparent(from.X, from.Y)).Images[0]
		same(t, to, image.Pt(sent.Width, sent.Height))
		picture := must(jpeg.Decode(bytes.NewReader(sent.Data)))
		same(t, to, picture.Bounds().Size())
		same[color.Color](t, color.Gray{Y: 255}, color.GrayModel.Convert(picture.At(0, 0)))
	}
}
