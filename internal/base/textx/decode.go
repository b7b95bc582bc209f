// Package textx holds small operations on text: it decodes what editors save, shortens text,
// writes JSON for models and people to read, and suggests the word that a typo meant.
package textx

import (
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// decoder drops a byte order mark and converts the UTF-16 that follows one. Any other bytes pass unchanged.
func decoder() transform.Transformer { return unicode.BOMOverride(transform.Nop) }

// Decode returns a copy of text as an editor saved it: without its byte order mark, and in UTF-8 if the mark was UTF-16's.
func Decode(text []byte) []byte {
	decoded, _, _ := transform.Bytes(decoder(), text) // It never fails, as broken UTF-16 becomes U+FFFD.
	return decoded
}

// NewReader is [Decode] for a stream.
func NewReader(r io.Reader) io.Reader { return transform.NewReader(r, decoder()) }
