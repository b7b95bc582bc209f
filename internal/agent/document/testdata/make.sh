#!/bin/sh
# Makes the documents in this directory from report.html. It needs Debian's chromium, libreoffice-writer-nogui,
# fonts-dejavu-core, poppler-utils, qpdf, webp, libimage-exiftool-perl and ImageMagick. The tests need none of them.
set -eu
cd "$(dirname "$0")"
tmp=$(mktemp -d)
trap 'rm -r "$tmp"' EXIT

chromium --headless --no-sandbox --user-data-dir="$tmp/chromium" --no-pdf-header-footer --print-to-pdf=chromium.pdf report.html

# LibreOffice has its own way to ask for columns.
sed 's|<div class="columns">|<multicol cols="2" gutter="20">|; s|</div>|</multicol>|; s| class="next-column"||' report.html > "$tmp/libreoffice.html"
office() { soffice -env:UserInstallation="file://$tmp/office" --headless --outdir . "$@"; }
office --infilter='HTML (StarWriter)' --convert-to docx:'MS Word 2007 XML' "$tmp/libreoffice.html"
office --convert-to pdf libreoffice.docx

qpdf --encrypt secret secret 256 -- libreoffice.pdf encrypted.pdf

# A scan has a picture of each page, and no text.
pdftoppm -r 60 -gray -jpeg -jpegopt quality=40 chromium.pdf "$tmp/page"
convert "$tmp"/page-*.jpg scan.pdf

# Each picture is red on top and blue below once it is upright. Those that lie on their side say so, as a phone's do.
convert -size 60x40 xc:red xc:blue -append upright.gif
for format in jpg png; do convert upright.gif -rotate -90 "sideways.$format"; done
cwebp -quiet sideways.png -o sideways.webp
exiftool -q -overwrite_original -n -Orientation=6 sideways.*
