package git

import (
	"context"
	"fmt"
	"strconv"
	"strings"
)

// The limits on one commit. A small repository can hold a huge one, as its trees may repeat each other.
const (
	maxListingMiB = 64
	maxTreeGiB    = 4
)

var errLongListing = fmt.Errorf("the list of its files is larger than the limit of %d MiB", maxListingMiB)

// checkSize refuses a commit whose files are past the limits, before any is written.
func (r Repo) checkSize(ctx context.Context, commit string) error {
	listed, err := r.run(ctx, "", "ls-tree", "-r", "-t", "-l", "-z", "--end-of-options", commit)
	var total int64
	for entry := range strings.SplitSeq(listed, "\x00") {
		about, _, _ := strings.Cut(entry, "\t")
		size, _ := strconv.ParseInt(about[strings.LastIndexByte(about, ' ')+1:], 10, 64) // only a file has one
		total += size
		if total > maxTreeGiB<<30 {
			return fmt.Errorf("its files are larger than the limit of %d GiB", maxTreeGiB)
		}
	}
	return err
}
