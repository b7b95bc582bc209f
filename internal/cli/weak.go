package cli

import (
	"context"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/base/secret"
	"leather/internal/cli/output"
	"leather/internal/spec/config"
)

// warnOfWeakSettings leaves out those in pass, which may ask for a passphrase.
func warnOfWeakSettings(ctx context.Context, streams *output.Streams, settings *config.Settings, secrets *secret.Resolver) {
	for key, ref := range settings.Secrets() {
		if ref.Pass == "" {
			warnIfWeak(ctx, streams, secrets, key, api.Value{Secret: ref}, settings.WorkDir)
		}
	}
}

// warnOfWeakSecrets reads the secrets that warnOfWeakSettings does not.
func warnOfWeakSecrets(
	ctx context.Context, streams *output.Streams, settings *config.Settings, secrets *secret.Resolver, catalog api.Catalog,
) {
	for key, ref := range settings.Secrets() {
		if ref.Pass != "" {
			warnIfWeak(ctx, streams, secrets, key, api.Value{Secret: ref}, settings.WorkDir)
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
					warnIfWeak(ctx, streams, secrets, fmt.Sprintf("%s of %s", strings.TrimPrefix(text.Path, "spec."), obj.Ref()),
						text.Value, origin.BaseDir)
				}
			}
		}
	}
}

func warnIfWeak(
	ctx context.Context, streams *output.Streams, secrets *secret.Resolver, what string, v api.Value, baseDir string,
) {
	own := &secret.Resolver{At: secrets.At, Setting: secrets.Setting}
	_, _ = own.Value(ctx, v, baseDir) // What uses a secret reports that it cannot be read.
	if own.HasWeak() {
		streams.Warn(what + " is a weak secret: it reads like ordinary text, which becomes " + secret.Redacted +
			" in answers too; give it a random value, or none if none is needed")
	}
}
