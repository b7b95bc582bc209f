package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// usage is what /proc says that a process has used so far, without its children. A megabyte is 2^20 bytes.
type usage struct {
	cpu                    time.Duration
	residentMB, peakMB     float64
	anonymousMB, diskBytes float64
	handles                int
}

func (s *server) usage() (u usage, err error) {
	dir := fmt.Sprintf("/proc/%d/", s.pid)
	number := func(file, label string) float64 {
		n, readErr := readNumber(dir+file, label)
		err = errors.Join(err, readErr)
		return n
	}
	u.residentMB = number("status", "VmRSS:") / 1024
	u.peakMB = number("status", "VmHWM:") / 1024
	u.anonymousMB = number("status", "RssAnon:") / 1024
	u.diskBytes = number("io", "\nwrite_bytes:")
	// Unlike stat, schedstat is exact. It forgets threads that have ended, but Go keeps its threads.
	threads, _ := filepath.Glob(dir + "task/*")
	for _, thread := range threads {
		u.cpu += time.Duration(number("task/"+filepath.Base(thread)+"/schedstat", ""))
	}
	handles, readErr := os.ReadDir(dir + "fd")
	u.handles = len(handles)
	return u, errors.Join(err, readErr)
}

// readNumber returns the first number after a label in a file.
func readNumber(path, label string) (float64, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), label)
	for word := range strings.FieldsSeq(rest) {
		return strconv.ParseFloat(word, 64)
	}
	return 0, fmt.Errorf("%s has no %q", path, label)
}

// cost returns the usage after work, counting only the CPU time and writes since it began.
func (s *server) cost(work func() error) (usage, error) {
	before, err := s.usage()
	if err != nil {
		return usage{}, err
	}
	if err := work(); err != nil {
		return usage{}, err
	}
	after, err := s.usage()
	after.cpu -= before.cpu
	after.diskBytes -= before.diskBytes
	return after, err
}
