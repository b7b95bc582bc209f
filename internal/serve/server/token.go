package server

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"leather/api"
	"leather/internal/base/fsx"
	"leather/internal/base/secret"
)

// TokenFile holds the generated token, in the state directory.
const TokenFile = "devtools.token"

// Token returns the API token: apiToken if that is set, or else the one that is
// generated once and kept in the state directory, which it makes if need be.
func Token(ctx context.Context, stateDir string, apiToken api.Secret, secrets *secret.Resolver) (string, error) {
	if !apiToken.IsZero() {
		return secrets.Resolve(ctx, apiToken, "")
	}
	path := filepath.Join(stateDir, TokenFile)
	data, err := os.ReadFile(path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		data = newToken()
		err = fsx.CreateFile(path, data)
		if errors.Is(err, fs.ErrExist) {
			data, err = os.ReadFile(path) // another process came first
		}
	case err == nil && len(bytes.TrimSpace(data)) == 0:
		data = newToken()
		err = fsx.ReplaceFile(path, data)
	}
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	secrets.Remember(token)
	return token, nil
}

func newToken() []byte {
	var random [32]byte
	_, _ = rand.Read(random[:]) // it never fails
	return fmt.Appendf(nil, "%x\n", random)
}
