#!/bin/sh
# Makes the documents in this directory from report.html. It needs Debian's chromium, libreoffice-writer-nogui,
# fonts-dejavu-core, poppler-utils, qpdf, webp, libimage-exiftool-perl and ImageMagick. The tests need none of them.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

print() { chromium --headless --no-sandbox --user-data-dir="$tmp/chromium" --no-pdf-header-footer --print-to-pdf="$2" "$1"; }
print report.html chromium.pdf

# LibreOffice has its own way to ask for columns.
sed 's|<div class="columns">|<multicol cols="2" gutter="20">|; s|</div>|</multicol>|; s| class="next-column"||' report.html > "$tmp/libreoffice.html"
office() { soffice -env:UserInstallation="file://$tmp/office" --headless "$@"; }
office --infilter='HTML (StarWriter)' --convert-to docx:'MS Word 2007 XML' "$tmp/libreoffice.html"
office --convert-to pdf libreoffice.docx

qpdf --encrypt secret secret 256 -- libreoffice.pdf encrypted.pdf

# A scan has a picture of each page, and no text.
pdftoppm -r 60 -gray -jpeg -jpegopt quality=40 chromium.pdf "$tmp/page"
echo '<style>@page { margin: 0 } body { margin: 0 } img { display: block; height: 99vh }</style>
<img src="page-1.jpg"><img src="page-2.jpg">' > "$tmp/scan.html"
print "$tmp/scan.html" scan.pdf

# Each picture is red on top and blue below once it is upright. Those that lie on their side say so, as a phone's do.
convert -size 60x40 xc:red xc:blue -append upright.gif
for format in jpg png; do convert upright.gif -rotate -90 "sideways.$format"; done
cwebp -quiet sideways.png -o sideways.webp
exiftool -q -overwrite_original -n -Orientation=6 sideways.*
