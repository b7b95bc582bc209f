package document

import "time"

// The limits of one file. docs/limits.md lists them.
const (
	// MaxBytes is the size of the largest file.
	MaxBytes     = 50 << 20
	maxTextBytes = 100 << 20
	// maxUnpackedBytes bounds the pictures and the XML of a DOCX, which is many times its text.
	maxUnpackedBytes = 200 << 20
	maxXMLDepth      = 512
	maxPages         = 2000
	maxImages        = 200
	maxPixels        = 64_000_000
	// maxNesting bounds the parts within parts of a mail, attached mails included.
	maxNesting = 20
	maxParts   = 500

	maxDuration    = 5 * time.Minute
	maxMemoryBytes = 1 << 30
	// maxConverters is how many files are converted at once.
	maxConverters = 2
)

// The size to which a picture is scaled down. Hosted models would scale a larger one themselves.
const (
	sentSide   = 1568
	sentPixels = 1_150_000
)
