package poll

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"path"
	"strings"
	"time"

	"leather/internal/agent/document"
	"leather/internal/base/backoff"
	"leather/internal/base/httpx"
)

// ArticleError is the detail that says why an entry has no article.
const ArticleError = "articleError"

// articleAttempts is how often a site that says it is in trouble is asked.
const articleAttempts = 3

var articlePauses = backoff.Exponential{Base: time.Second, Max: 30 * time.Second}

// fullEntry is the payload of an entry whose article was asked for. One of its two fields is empty.
type fullEntry struct {
	entry
	Article      string `json:"article"`
	ArticleError string `json:"articleError"`
}

// LacksArticle reports whether the item is a feed's entry that [Item.FetchArticle] has not been called on.
func (it Item) LacksArticle() bool { return it.entry != nil }

// FetchArticle adds to an entry the text that its link leads to. If that fails, it adds why, and returns that too.
// A stranger has written the link, so the client must check where it connects.
func (it *Item) FetchArticle(ctx context.Context, client *http.Client) error {
	full := fullEntry{entry: *it.entry}
	article, fault := readArticle(ctx, client, full.Link)
	if fault != nil {
		full.ArticleError = fault.Error()
	}
	full.Article = article
	it.Payload, _ = encode(full) // Strings always encode.
	it.Content, it.entry = it.Payload, nil
	it.Details = maps.Clone(it.Details)
	it.Details[ArticleError] = full.ArticleError
	return fault
}

func readArticle(ctx context.Context, client *http.Client, link string) (string, error) {
	if _, ok := httpx.ParseURL(link); !ok {
		return "", errors.New("the entry has no link that starts with http:// or https://")
	}
	file, err := downloadPatiently(ctx, client, link)
	if err != nil {
		return "", err
	}
	article, err := document.Convert(ctx, file)
	switch {
	case err != nil:
		return "", err
	case strings.HasPrefix(article.MediaType, "image/"):
		return "", errors.New("the link leads to a picture")
	case strings.TrimSpace(article.Text) == "":
		return "", errors.New("the page has no text; it may need JavaScript")
	case len(article.Images) > 0:
		return "", errors.New("the document has pages that are only pictures")
	}
	return article.Text, nil
}

func downloadPatiently(ctx context.Context, client *http.Client, link string) (document.File, error) {
	for attempt := 1; ; attempt++ {
		file, err := download(ctx, client, link)
		refusal, refused := errors.AsType[*Error](err)
		mayPass := refused && (refusal.Status >= 500 || refusal.Status == http.StatusTooManyRequests)
		if !mayPass || attempt == articleAttempts {
			return file, err
		}
		if err := backoff.Sleep(ctx, min(max(articlePauses.Pause(attempt), refusal.RetryAfter), articlePauses.Max)); err != nil {
			return file, err
		}
	}
}

// download sends none of the worker's headers, which are meant for the feed alone.
func download(ctx context.Context, client *http.Client, link string) (file document.File, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("no complete reply within the limit of %s", timeout))
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, link, nil)
	if err != nil {
		return file, httpx.WithoutURL(err)
	}
	request.Header.Set("User-Agent", "leather")
	request.Header.Set("Accept", "text/html, text/*;q=0.9, */*;q=0.5")
	reply, err := client.Do(request)
	if err != nil {
		return file, httpx.WithoutURL(err)
	}
	defer reply.Body.Close()
	if reply.StatusCode/100 != 2 {
		return file, refusalOf(reply)
	}
	address := reply.Request.URL
	file = document.File{MediaType: reply.Header.Get("Content-Type"), URL: address.String()}
	_, file.Name = path.Split(address.Path)
	file.Content, err = io.ReadAll(io.LimitReader(reply.Body, maxReplyBytes+1))
	if len(file.Content) > maxReplyBytes {
		return file, fmt.Errorf("the article is larger than the limit of %d MiB", maxReplyBytes>>20)
	}
	return file, err
}
