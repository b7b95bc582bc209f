package outbox

import (
	"context"
	"errors"
	"fmt"

	"leather/api"
	"leather/internal/work/outbox/notify"
	"leather/store"
)

// mail sends a delivery through an email Notifier. One that must be withheld is done with, and leaves an event.
func (s *sender) mail(ctx context.Context, n *api.Notifier, d Delivery, key string, effects *store.Effects) error {
	message := notify.Message{Agent: d.Agent, Text: d.Text}
	err := notify.SendMail(ctx, n, s.secrets, notify.Mail{Message: message, Subject: d.Subject, Thread: d.Thread, Key: key})
	if errors.Is(err, notify.ErrWithheld) {
		effects.AddEvent(n.Ref(), "MailWithheld", fmt.Sprintf("%s: %v", d.Run, err))
		return nil
	}
	if err != nil {
		return fmt.Errorf("notifier/%s: %w", n.Name, err)
	}
	return nil
}
