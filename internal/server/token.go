package server

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"leather/api"
	"leather/internal/secret"
)

const (
	tokenFile  = "devtools.token"
	tokenBytes = 32
)

// Token returns the API token: apiToken if that is set, or else the one that is
// generated once and kept in the state directory. Only the holder of the store's
// lock may be the first to call it.
func Token(ctx context.Context, stateDir string, apiToken api.Secret, secrets *secret.Resolver) (string, error) {
	if !apiToken.IsZero() {
		return secrets.Resolve(ctx, apiToken, "")
	}
	path := filepath.Join(stateDir, tokenFile)
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if token == "" {
		random := make([]byte, tokenBytes)
		_, _ = rand.Read(random) // it never fails
		token = fmt.Sprintf("%x", random)
		if err := os.WriteFile(path, []byte(token+"\n"), 0o600); err != nil {
			return "", err
		}
	}
	secrets.Remember(token)
	return token, nil
}
