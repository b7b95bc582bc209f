#!/bin/sh
# Makes the samples. It needs Debian's chromium, libreoffice-writer-nogui, fonts-dejavu-core, poppler-utils,
# libimage-exiftool-perl, ImageMagick and Python. The example needs none of them.
set -eu
cd "$(dirname "$0")/samples"
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

# invoice NAME SUPPLIER TITLE CUSTOMER ROW... writes a page with two columns above a table. A row is "what|amount".
invoice() {
	page="$tmp/$1.html"
	echo "<!doctype html><meta charset=utf-8><body style='font-family: DejaVu Sans'><h1>$2</h1>" >"$page"
	echo "<multicol cols=2 style='display: block; columns: 2'><p>$3</p><p>$4</p></multicol>" >>"$page"
	shift 4
	echo "<table border=1 cellpadding=6 cellspacing=0 width=100%>" >>"$page"
	for row; do echo "<tr><td>${row%|*}<td align=right>${row#*|}" >>"$page"; done
	echo "</table>" >>"$page"
}
print() { chromium --headless --no-sandbox --user-data-dir="$tmp/chromium" --no-pdf-header-footer --print-to-pdf="$2" "$tmp/$1.html"; }

invoice text 'Oak &amp; Bark, Ltd.' 'Invoice OB-1041<br>2 March 2026' 'To: The Tannery<br>4 River Lane' \
	'Oak bark, 50 kg|£375.00' 'Delivery|£37.50' 'Total|£412.50'
print text 1-text.pdf

invoice scan 'Lime Works' 'Invoice LW-77<br>5 March 2026' 'To: The Tannery<br>4 River Lane' 'Slaked lime, 8 sacks|€96.00' 'Total|€96.00'
print scan "$tmp/scan.pdf"
pdftoppm -r 100 -gray -singlefile "$tmp/scan.pdf" "$tmp/scan"
convert "$tmp/scan.pgm" -background white -rotate 0.7 -quality 50 "$tmp/scan.jpg"
echo '<style>@page { margin: 0 } body { margin: 0 }</style><img src=scan.jpg style="display: block; height: 99vh">' >"$tmp/scan.html"
print scan 2-scan.pdf

# The photo lies on its side, and says so, as a phone's does.
invoice photo 'Harbour Hardware' 'Receipt R-5520<br>9 March 2026' 'Paid by card<br>Thank you' 'Rope, 10 m|€18.40' 'Total|€18.40'
print photo "$tmp/photo.pdf"
pdftoppm -r 100 -H 400 -singlefile "$tmp/photo.pdf" "$tmp/photo"
convert "$tmp/photo.ppm" -fill wheat -colorize 20 -background sienna -rotate -93 -quality 60 3-photo.jpg
exiftool -q -overwrite_original -n -Orientation=6 3-photo.jpg

invoice mail 'ООО «Дубильня»' 'Счёт № =2026-118<br>11 марта 2026 г.' 'Покупатель: The Tannery<br>4 River Lane' \
	'Шкуры, 12 шт.|54 000,00 руб.' 'Итого|54 000,00 руб.'
soffice -env:UserInstallation="file://$tmp/office" --headless --infilter='HTML (StarWriter)' --convert-to pdf --outdir "$tmp" "$tmp/mail.html"
python3 - "$tmp/mail.pdf" >4-mail.eml <<'END'
import email.message, email.policy, sys
mail = email.message.EmailMessage(email.policy.SMTP)
mail["From"], mail["To"], mail["Subject"] = "Дубильня <sales@example.org>", "office@example.com", "Счёт за март"
mail["Date"], mail["Message-ID"] = "Wed, 11 Mar 2026 10:00:00 +0300", "<118@example.org>"
mail.set_content("Счёт во вложении.")
mail.add_attachment(open(sys.argv[1], "rb").read(), "application", "pdf", filename="счёт.pdf")
sys.stdout.buffer.write(mail.as_bytes())
END
