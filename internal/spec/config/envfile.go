package config

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/joho/godotenv"

	"leather/internal/base/textx"
)

// envFile is the variables of the env file, by name.
type envFile map[string]value

// exported is what an env file has put into the environment of this process.
// A later load must not take that for the real environment.
var exported struct {
	sync.Mutex
	values map[string]string
}

func realEnv(name string) (string, bool) {
	exported.Lock()
	defer exported.Unlock()
	text, ok := os.LookupEnv(name)
	if ours, was := exported.values[name]; was && ours == text {
		return "", false
	}
	return text, ok
}

// export makes the environment hold the file's variables, and none that it has lost.
func (f envFile) export() error {
	exported.Lock()
	defer exported.Unlock()
	previous := exported.values
	exported.values = map[string]string{}
	for name, text := range previous {
		if _, kept := f[name]; !kept && os.Getenv(name) == text {
			_ = os.Unsetenv(name) // it was set, so the name is valid
		}
	}
	for name, v := range f {
		current, present := os.LookupEnv(name)
		if ours, was := previous[name]; present && (!was || ours != current) {
			continue
		}
		if err := os.Setenv(name, v.text); err != nil {
			return fmt.Errorf("%s: set %s: %w", v.place, name, err)
		}
		exported.values[name] = v.text
	}
	return nil
}

// readEnvFile only warns about a .env that was merely found and has never been
// readable: classic workspaces hold ones written for a shell.
func (l *loader) readEnvFile(running *Settings) error {
	named := l.IsSet("env_file")
	data, err := readFile(l.EnvFile)
	switch {
	case err == nil && data == nil && named:
		err = fmt.Errorf("%s: the env file %s does not exist", l.chosen["env_file"].place, l.EnvFile)
	case err == nil:
		l.env, err = parseEnvFile(data, l.EnvFile)
	}
	if err != nil && !named && (running == nil || running.badEnvFile) {
		l.warn("%v; the file is passed over", err)
		l.badEnvFile = true
		return nil
	}
	return err
}

var (
	assignment = regexp.MustCompile(`^\s*(?:export\s+)?([\w.]+)\s*[=:]`)
	reference  = regexp.MustCompile(`\$\{?(\w+)`)
	lineEnds   = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// overflows returns the line at which the values, with their references filled in, may pass the limit, or 0.
// The parser has no limit of its own, and forty lines such as A=$A$A would fill any memory.
func overflows(lines []string, sizes map[string]int) int {
	name, total := "", 0
	for i, line := range lines {
		if m := assignment.FindStringSubmatch(line); m != nil {
			name = m[1]
		}
		size := len(line)
		for _, m := range reference.FindAllStringSubmatch(line, -1) {
			size = min(size+sizes[m[1]], maxFileMiB<<20+1)
		}
		sizes[name] += size
		total += size
		if total > maxFileMiB<<20 {
			return i + 1
		}
	}
	return 0
}

func parseEnvFile(data []byte, file string) (envFile, error) {
	data = textx.Decode(data)
	// The parser expands only variables that it has read, so $HOME must be shown to it.
	var known string
	sizes := map[string]int{}
	for _, m := range reference.FindAllSubmatch(data, -1) {
		if text, ok := realEnv(string(m[1])); ok && sizes[string(m[1])] == 0 && !strings.ContainsAny(text, `'\`) {
			known += fmt.Sprintf("%s='%s'\n", m[1], text)
			sizes[string(m[1])] = len(text) + 1
		}
	}
	lines := strings.Split(lineEnds.Replace(string(data)), "\n")
	if line := overflows(lines, sizes); line > 0 {
		return nil, fmt.Errorf("%s:%d: the variables expand past the limit of %d MiB", file, line, maxFileMiB)
	}
	values, err := godotenv.Unmarshal(known + strings.Join(lines, "\n") + "\n")
	if err != nil {
		// The parser's own error has no line, and quotes the file with its secrets.
		return nil, fmt.Errorf("%s:%d: expected NAME=value, with any quote closed", file, badLine(lines))
	}
	variables := envFile{}
	for i, line := range lines {
		if m := assignment.FindStringSubmatch(line); m != nil {
			if text, ok := values[m[1]]; ok {
				if !utf8.ValidString(line) && strings.ContainsRune(text, utf8.RuneError) {
					return nil, fmt.Errorf("%s:%d: this is not UTF-8 text; save the file as UTF-8", file, i+1)
				}
				variables[m[1]] = value{text: text, source: fromEnv, place: fmt.Sprintf("%s:%d", file, i+1)}
			}
		}
	}
	return variables, nil
}

// maxValueLines bounds the search for the end of a quoted value, which parses it once for each line.
const maxValueLines = 200

// badLine returns the line at which the first assignment that does not parse begins.
func badLine(lines []string) int {
	start := 0
	for end := 1; end <= min(len(lines), start+maxValueLines); end++ {
		if _, err := godotenv.Unmarshal(strings.Join(lines[start:end], "\n") + "\n"); err == nil {
			start = end
		}
	}
	return min(start+1, len(lines))
}
