package bundle

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	pushRoute   = "/api/v1/runs"
	pushTries   = 4
	pushTimeout = 10 * time.Minute
)

// UnavailableError means that the dashboard was out of reach or busy, so that a later push may work.
type UnavailableError struct{ error }

func (e UnavailableError) Unwrap() error { return e.error }

// PushURL is where a dashboard takes bundles, given its address with or without that route.
func PushURL(dashboard string) (*url.URL, error) {
	target, err := url.Parse(dashboard)
	if err != nil || target.Host == "" || (target.Scheme != "http" && target.Scheme != "https") {
		return nil, errors.New("the dashboard's URL must be like http://127.0.0.1:8080 or https://evals.example.com")
	}
	target.Path = strings.TrimSuffix(strings.TrimRight(target.Path, "/"), pushRoute) + pushRoute
	return target, nil
}

// Push sends the bundle that export writes to a dashboard. Merging is idempotent,
// so it tries again while the dashboard is unavailable.
func Push(ctx context.Context, target *url.URL, token string, export func(io.Writer) error) error {
	file, err := os.CreateTemp("", "toolmend-*.bundle")
	if err != nil {
		return err
	}
	defer func() { _, _ = file.Close(), os.Remove(file.Name()) }()
	if err := export(file); err != nil {
		return err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	if err != nil {
		return err
	}
	_, err = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, post(ctx, target, strings.TrimSpace(token), io.NewSectionReader(file, 0, size))
	}, backoff.WithMaxTries(pushTries))
	return err
}

func post(ctx context.Context, target *url.URL, token string, bundle *io.SectionReader) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, target.String(), bundle)
	if err != nil {
		return backoff.Permanent(err)
	}
	request.ContentLength = bundle.Size()
	request.Header.Set("Content-Type", "application/gzip")
	request.Header.Set("Accept", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	client := http.Client{
		Timeout: pushTimeout,
		// A redirect would turn the POST into a GET, whose 200 would pass for success.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	response, err := client.Do(request)
	if err != nil {
		return UnavailableError{err}
	}
	defer response.Body.Close()

	switch status := response.StatusCode; {
	case status/100 == 2:
		return nil
	case status/100 == 3:
		return backoff.Permanent(fmt.Errorf("the server redirects to %q: give the dashboard's own URL", response.Header.Get("Location")))
	case status == http.StatusUnauthorized:
		return backoff.Permanent(errors.New("the dashboard wants its token: set TOOLMEND_TOKEN to the one that it was started with"))
	case status/100 == 5 || status == http.StatusTooManyRequests:
		return UnavailableError{responseError(response)}
	default:
		return backoff.Permanent(responseError(response))
	}
}

// responseError quotes the reason that the dashboard gave.
func responseError(response *http.Response) error {
	var reason struct{ Error, Message string }
	if json.NewDecoder(io.LimitReader(response.Body, 64<<10)).Decode(&reason) != nil || reason.Error+reason.Message == "" {
		return errors.New(response.Status)
	}
	return fmt.Errorf("%s: %s", response.Status, reason.Error+reason.Message)
}
