package outbox

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"leather/api"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// LinkPath is what the paths of ntfy's buttons begin with.
const LinkPath = "/buttons/"

// linkKeyMark holds the key that signs the links. It is in the store, so that any node can check them.
const linkKeyMark = "link key"

// ErrBadLink means that this store's servers have not signed a link.
var ErrBadLink = errors.New("this is not the link of a button")

// withLinks gives each button a link that stands for a press of it, and of no other. c is nil if it has been deleted.
func withLinks(ctx context.Context, st *store.Store, c *api.Channel, buttons []notify.Button) ([]notify.Button, error) {
	if c == nil || c.Spec.URL == "" || len(buttons) == 0 {
		return nil, nil
	}
	var key string
	fresh := rand.Text()
	err := store.UpdateMark(ctx, st, linkKeyMark, func(_ store.Reader, stored *string) (store.Effects, error) {
		*stored = cmp.Or(*stored, fresh)
		key = *stored
		return store.Effects{}, nil
	})
	if err != nil {
		return nil, fmt.Errorf("sign the buttons: %w", err)
	}
	for i, b := range buttons {
		press := base64.RawURLEncoding.EncodeToString([]byte(c.Name + "\n" + b.Data))
		buttons[i].Link = strings.TrimRight(c.Spec.URL, "/") + LinkPath + press + "." + sign(key, press)
	}
	return buttons, nil
}

// ReadLink returns the Channel and the button's data that the path of a link stands for, or [ErrBadLink].
func ReadLink(r store.Reader, path string) (channel, data string, err error) {
	var key string
	if _, err := r.Mark(linkKeyMark, &key); err != nil {
		return "", "", err
	}
	press, signature, _ := strings.Cut(strings.TrimPrefix(path, LinkPath), ".")
	if key == "" || !hmac.Equal([]byte(signature), []byte(sign(key, press))) {
		return "", "", ErrBadLink
	}
	decoded, err := base64.RawURLEncoding.DecodeString(press)
	channel, data, _ = strings.Cut(string(decoded), "\n")
	return channel, data, err
}

func sign(key, press string) string {
	mac := hmac.New(sha256.New, []byte(key))
	mac.Write([]byte(press))
	return base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}
