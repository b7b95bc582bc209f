package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// ListeningPorts returns the TCP ports on which this process listens, and this user's other processes of the given name.
func ListeningPorts(name string) ([]int, error) {
	sockets := openFiles("/proc/self")
	commands, _ := filepath.Glob("/proc/[0-9]*/comm") // The pattern is well formed.
	for _, path := range commands {
		command, _ := os.ReadFile(path) // A process may end at any time.
		if strings.TrimSpace(string(command)) != name {
			continue
		}
		for file := range openFiles(filepath.Dir(path)) {
			sockets[file] = true
		}
	}
	var ports []int
	for _, path := range []string{"/proc/self/net/tcp", "/proc/self/net/tcp6"} {
		table, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for line := range strings.Lines(string(table)) {
			const address, state, inode, listening = 1, 3, 9, "0A"
			row := strings.Fields(line)
			if len(row) <= inode || row[state] != listening || !sockets["socket:["+row[inode]+"]"] {
				continue
			}
			_, digits, _ := strings.Cut(row[address], ":")
			port, err := strconv.ParseUint(digits, 16, 16)
			if err != nil {
				return nil, err
			}
			ports = append(ports, int(port))
		}
	}
	return ports, nil
}

// openFiles returns what a process's descriptors refer to, as far as this user may see.
func openFiles(process string) map[string]bool {
	files := map[string]bool{}
	descriptors, _ := filepath.Glob(process + "/fd/*") // The pattern is well formed.
	for _, path := range descriptors {
		if target, err := os.Readlink(path); err == nil {
			files[target] = true
		}
	}
	return files
}
