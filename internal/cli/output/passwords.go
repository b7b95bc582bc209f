package output

import (
	"io"
	"regexp"
	"strings"
)

var databasePassword = regexp.MustCompile(`postgres(?:ql)?://(?:[^:@]*(:.+@)|.*(password=[^&]+))`)

// hidePasswords drops the password of any database URL in args, as an error may quote one typed in the wrong place.
func hidePasswords(w io.Writer, args []string) io.Writer {
	var pairs []string
	for _, arg := range args {
		m := databasePassword.FindStringSubmatch(arg)
		switch {
		case m == nil:
		case m[1] != "":
			pairs = append(pairs, m[1], "@")
		default:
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
