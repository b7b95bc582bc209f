package cli

import (
	"errors"
	"io"
	"slices"
)

// closerList is what has to be closed when the command ends, in its order.
type closerList []io.Closer

func (l *closerList) add(c io.Closer) { *l = append(*l, c) }

// addFirst has c closed before those that were added earlier.
func (l *closerList) addFirst(c io.Closer) { *l = slices.Insert(*l, 0, c) }

func (l *closerList) close() error {
	var errs []error
	for _, c := range *l {
		errs = append(errs, c.Close())
	}
	return errors.Join(errs...)
}

type closerFunc func() error

// Close implements [io.Closer].
func (f closerFunc) Close() error { return f() }
