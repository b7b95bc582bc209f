package cli

import (
	"context"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
)

// warnOfWeakSettings leaves out those in pass, which may ask for a passphrase.
func (e *env) warnOfWeakSettings(ctx context.Context) {
	for key, ref := range e.settings.Secrets() {
		if ref.Pass == "" {
			e.warnIfWeak(ctx, key, api.Value{Secret: ref}, e.settings.WorkDir)
		}
	}
}

// warnOfWeakSecrets reads the secrets that warnOfWeakSettings does not.
func (e *env) warnOfWeakSecrets(ctx context.Context, catalog api.Catalog) {
	for key, ref := range e.settings.Secrets() {
		if ref.Pass != "" {
			e.warnIfWeak(ctx, key, api.Value{Secret: ref}, e.settings.WorkDir)
		}
	}
	for _, kind := range api.Kinds() {
		if kind.Record {
			continue
		}
		for _, obj := range catalog.List(kind.Name) {
			origin := obj.Head().Origin
			fromSettings := kind.Name == api.KindModel && origin.Owner == api.OwnerSettings
			for _, text := range api.Texts(obj) {
				if text.TakesSecret && !fromSettings {
					e.warnIfWeak(ctx, fmt.Sprintf("%s of %s", strings.TrimPrefix(text.Path, "spec."), obj.Ref()), text.Value, origin.BaseDir)
				}
			}
		}
	}
}

func (e *env) warnIfWeak(ctx context.Context, what string, v api.Value, baseDir string) {
	own := &secret.Resolver{At: e.secrets.At, Setting: e.secrets.Setting}
	_, _ = own.Value(ctx, v, baseDir) // What uses a secret reports that it cannot be read.
	if own.HasWeak() {
		e.warn(what + " is a weak secret: it reads like ordinary text, which becomes " + secret.Redacted +
			" in answers too; give it a random value, or none if none is needed")
	}
}
