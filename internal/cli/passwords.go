package cli

import (
	"io"
	"regexp"
	"strings"
)

var databasePassword = regexp.MustCompile(`postgres(?:ql)?://(?:[^:@]*(:.+@)|.*(password=[^&]+))`)

// hidingPasswords is for a database's URL that was typed in the wrong place, and is quoted back in an error.
func hidingPasswords(w io.Writer, args []string) io.Writer {
	var pairs []string
	for _, arg := range args {
		if m := databasePassword.FindStringSubmatch(arg); m != nil && m[1] != "" {
			pairs = append(pairs, m[1], "@")
		} else if m != nil {
			pairs = append(pairs, m[2], "password=")
		}
	}
	if pairs == nil {
		return w
	}
	return replacingWriter{w, strings.NewReplacer(pairs...)}
}

type replacingWriter struct {
	to       io.Writer
	replacer *strings.Replacer
}

func (w replacingWriter) Write(p []byte) (int, error) {
	_, err := io.WriteString(w.to, w.replacer.Replace(string(p)))
	return len(p), err
}
