package fsx

import (
	"os"
	"path/filepath"
)

// ReplaceFile puts data at path, whatever is there.
func ReplaceFile(path string, data []byte) error { return write(path, data, os.Rename) }

// CreateFile puts data at path, or fails with [os.ErrExist].
func CreateFile(path string, data []byte) error { return write(path, data, os.Link) }

func write(path string, data []byte, place func(from, to string) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".saving")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	defer file.Close()
	if _, err := file.Write(data); err != nil {
		return err
	}
	if err := file.Sync(); err != nil {
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	return place(file.Name(), path)
}
