package document

import (
	"bytes"
	"encoding/binary"
	"image"

	"github.com/disintegration/imaging"
)

// upright undoes an EXIF orientation.
func upright(picture image.Image, orientation int) image.Image {
	turns := []func(image.Image) *image.NRGBA{
		2: imaging.FlipH, 3: imaging.Rotate180, 4: imaging.FlipV,
		5: imaging.Transpose, 6: imaging.Rotate270, 7: imaging.Transverse, 8: imaging.Rotate90,
	}
	if orientation < 2 || orientation >= len(turns) {
		return picture
	}
	return turns[orientation](picture)
}

// orientation returns the EXIF orientation of a picture, or 0.
func orientation(content []byte) int {
	// What comes ahead of the EXIF data in a JPEG, a PNG and a WebP, where four bytes of length follow it.
	for _, marker := range []struct {
		text string
		gap  int
	}{{"Exif\x00\x00", 0}, {"eXIf", 0}, {"EXIF", 4}} {
		_, rest, _ := bytes.Cut(content, []byte(marker.text))
		exif := rest[min(marker.gap, len(rest)):]
		switch {
		case bytes.HasPrefix(exif, []byte("II*\x00")):
			return orientationTag(exif, binary.LittleEndian)
		case bytes.HasPrefix(exif, []byte("MM\x00*")):
			return orientationTag(exif, binary.BigEndian)
		}
	}
	return 0
}

// orientationTag looks through the first directory of EXIF data.
func orientationTag(exif []byte, order binary.ByteOrder) int {
	const headerBytes, entryBytes, tag = 8, 12, 0x0112
	if len(exif) < headerBytes || int64(order.Uint32(exif[4:]))+2 > int64(len(exif)) {
		return 0
	}
	directory := exif[order.Uint32(exif[4:]):]
	entries := directory[2:]
	for left := order.Uint16(directory); left > 0 && len(entries) >= entryBytes; left-- {
		if order.Uint16(entries) == tag {
			return int(order.Uint16(entries[8:]))
		}
		entries = entries[entryBytes:]
	}
	return 0
}
