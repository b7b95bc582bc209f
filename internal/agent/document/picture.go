package document

import (
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"math"

	"github.com/disintegration/imaging"
	_ "golang.org/x/image/webp" // imaging brings the other formats

	"leather/llm"
)

// LabelPrefix begins the line that stands for a picture in a text.
const LabelPrefix = "[Image "

const (
	jpegQuality = 85
	// leastSide is what a picture is padded to, since some servers crash on one that is smaller than a patch.
	leastSide = 32
)

// readPicture adds a file that is a picture.
func (r *reader) readPicture(f File, optional bool) error {
	picture, err := decodePicture(f)
	if err != nil {
		return err
	}
	return r.addImage(f, f.Name, picture, optional)
}

// decodePicture returns a picture, upright and scaled down. Of an animation it takes the first frame.
func decodePicture(f File) (image.Image, error) {
	size, _, err := image.DecodeConfig(bytes.NewReader(f.Content))
	if err != nil {
		return nil, f.errorf(Damaged, "is a picture that is damaged or cut short: %v", err)
	}
	if int64(size.Width)*int64(size.Height) > maxPixels {
		return nil, f.errorf(TooLarge, "has %d by %d pixels, and the limit is %d million", size.Width, size.Height, maxPixels/1_000_000)
	}
	decoded, _, err := image.Decode(bytes.NewReader(f.Content))
	if err != nil {
		return nil, f.errorf(Damaged, "is a picture that is damaged or cut short: %v", err)
	}
	if width, height := sentSize(float64(size.Width), float64(size.Height)); width < size.Width || height < size.Height {
		decoded = imaging.Resize(decoded, width, height, imaging.CatmullRom)
	}
	return upright(decoded, orientation(f.Content)), nil
}

// sentSize returns the largest size of the same shape that a model is sent.
func sentSize(width, height float64) (int, int) {
	scale := min(sentSide/max(width, height), math.Sqrt(sentPixels/(width*height)))
	return max(int(width*scale), 1), max(int(height*scale), 1)
}

// addImage adds a picture, and the line that stands for it in the text.
func (r *reader) addImage(f File, caption string, picture image.Image, optional bool) error {
	label, err := r.keepImage(f, caption, picture, optional)
	if err != nil {
		return err
	}
	return r.write(f, label)
}

// keepImage adds a picture, on white and without its metadata, and returns the line that is to stand for it.
func (r *reader) keepImage(f File, caption string, picture image.Image, optional bool) (string, error) {
	if len(r.doc.Images) == maxImages {
		return "", f.errorf(TooLarge, "has more than the limit of %d pictures and pages without text", maxImages)
	}
	width, height := max(picture.Bounds().Dx(), leastSide), max(picture.Bounds().Dy(), leastSide)
	onWhite := imaging.Overlay(imaging.New(width, height, color.White), picture, image.Point{}, 1)
	var data bytes.Buffer
	if err := jpeg.Encode(&data, onWhite, &jpeg.Options{Quality: jpegQuality}); err != nil {
		return "", err
	}
	label := fmt.Sprintf("%s%d]", LabelPrefix, len(r.doc.Images)+1)
	if caption != "" {
		label = fmt.Sprintf("%s%d: %s]", LabelPrefix, len(r.doc.Images)+1, oneLine(caption))
	}
	r.doc.Images = append(r.doc.Images, llm.Image{
		Label: label, MediaType: "image/jpeg", Data: data.Bytes(), Width: width, Height: height, Optional: optional,
	})
	return label, nil
}
