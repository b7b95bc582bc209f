package builtin

import (
	"bytes"
	"crypto/sha1" //nolint:gosec // It is the checksum of git's index.
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"hash"
	"slices"
)

// These are the parts of git's index that gitformat-index(5) describes.
const (
	indexHeaderBytes = 12
	indexStatBytes   = 40
	flagExtended     = 0x4000
	flagSkipWorktree = 0x4000
)

var errBadIndex = errors.New("not an index of git that leather can read")

// gitIndex is a repository's index, parsed as far as changing the flags of its entries needs.
type gitIndex struct {
	version    uint32
	newHash    func() hash.Hash
	entries    []indexEntry
	extensions []byte
}

type indexEntry struct {
	name string
	// head is the file's status and object id. encodedName is the name as the index's version writes it, without padding.
	head, encodedName    []byte
	flags, extendedFlags uint16
}

func parseGitIndex(data []byte) (*gitIndex, error) {
	if len(data) < indexHeaderBytes+sha256.Size || !bytes.HasPrefix(data, []byte("DIRC")) {
		return nil, errBadIndex
	}
	index := &gitIndex{version: binary.BigEndian.Uint32(data[4:]), newHash: sha1.New}
	if index.version < 2 || index.version > 4 {
		return nil, errBadIndex
	}
	sum := sha256.Sum256(data[:len(data)-sha256.Size])
	if bytes.HasSuffix(data, sum[:]) {
		index.newHash = sha256.New
	}
	hashBytes := index.newHash().Size()
	rest := data[indexHeaderBytes : len(data)-hashBytes]
	previous := ""
	for range binary.BigEndian.Uint32(data[8:]) {
		entry, size := index.parseEntry(rest, indexStatBytes+hashBytes, previous)
		if size == 0 || size > len(rest) {
			return nil, errBadIndex
		}
		index.entries = append(index.entries, entry)
		previous = entry.name
		rest = rest[size:]
	}
	for len(rest) > 0 {
		if len(rest) < 8 || uint64(binary.BigEndian.Uint32(rest[4:])) > uint64(len(rest)-8) {
			return nil, errBadIndex
		}
		size := 8 + int(binary.BigEndian.Uint32(rest[4:]))
		// These two are optional, and hold offsets that a changed entry would outdate.
		if name := string(rest[:4]); name != "EOIE" && name != "IEOT" {
			index.extensions = append(index.extensions, rest[:size]...)
		}
		rest = rest[size:]
	}
	return index, nil
}

// parseEntry returns the entry at the start of data and its size, which is 0 if it is malformed.
func (x *gitIndex) parseEntry(data []byte, headBytes int, previous string) (entry indexEntry, size int) {
	if len(data) < headBytes+4 {
		return entry, 0
	}
	entry.head = data[:headBytes]
	entry.flags = binary.BigEndian.Uint16(data[headBytes:])
	size = headBytes + 2
	if entry.flags&flagExtended != 0 {
		entry.extendedFlags = binary.BigEndian.Uint16(data[size:])
		size += 2
	}
	nameStart := size
	if x.version == 4 {
		// The name begins with a count of the bytes to take off the end of the previous name.
		cut, width := gitVarint(data[size:])
		if width == 0 || cut > len(previous) {
			return entry, 0
		}
		entry.name = previous[:len(previous)-cut]
		size += width
	}
	length := bytes.IndexByte(data[size:], 0)
	if length < 0 {
		return entry, 0
	}
	entry.name += string(data[size : size+length])
	size += length + 1
	entry.encodedName = data[nameStart:size]
	return entry, size + x.padding(size)
}

func (x *gitIndex) padding(entryBytes int) int {
	if x.version == 4 {
		return 0
	}
	return -entryBytes & 7
}

// gitVarint decodes a number of up to three bytes. The width is 0 if data begins with none.
func gitVarint(data []byte) (value, width int) {
	for i, b := range data[:min(len(data), 3)] {
		value = value<<7 | int(b&0x7f)
		if b&0x80 == 0 {
			return value, i + 1
		}
		value++
	}
	return 0, 0
}

// setSkipWorktree sets or clears the flag with which git takes a file for unchanged, and never opens it.
// It returns the names of the entries that match and whose flag it changed.
func (x *gitIndex) setSkipWorktree(skip bool, matches func(name string) bool) (changed []string) {
	for i := range x.entries {
		entry := &x.entries[i]
		skipped := entry.extendedFlags&flagSkipWorktree != 0
		if skipped != skip && matches(entry.name) {
			entry.extendedFlags ^= flagSkipWorktree
			changed = append(changed, entry.name)
		}
	}
	return changed
}

func (x *gitIndex) encode() []byte {
	version := x.version
	if version < 4 {
		version = 2
		if slices.ContainsFunc(x.entries, func(e indexEntry) bool { return e.extendedFlags != 0 }) {
			version = 3
		}
	}
	data := binary.BigEndian.AppendUint32([]byte("DIRC"), version)
	data = binary.BigEndian.AppendUint32(data, uint32(len(x.entries)))
	for _, entry := range x.entries {
		start := len(data)
		data = append(data, entry.head...)
		if entry.extendedFlags == 0 {
			data = binary.BigEndian.AppendUint16(data, entry.flags&^flagExtended)
		} else {
			data = binary.BigEndian.AppendUint16(data, entry.flags|flagExtended)
			data = binary.BigEndian.AppendUint16(data, entry.extendedFlags)
		}
		data = append(data, entry.encodedName...)
		data = append(data, make([]byte, x.padding(len(data)-start))...)
	}
	data = append(data, x.extensions...)
	checksum := x.newHash()
	checksum.Write(data)
	return checksum.Sum(data)
}
