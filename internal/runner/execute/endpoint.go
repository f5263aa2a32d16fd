package execute

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"

	"toolmend/internal/jsonval"
)

const (
	endpointTimeout = 30 * time.Second
	// firstPause is the wait before a second try. It doubles for each further one.
	firstPause = 200 * time.Millisecond
	maxResult  = 1 << 20
	// maxDetail is how many characters of a failure's body are kept for engineers.
	maxDetail = 2000
)

var errTooLarge = fmt.Errorf("the result is larger than the limit of %d MiB", maxResult>>20)

// client follows no redirect: calls go only to the address that the user named.
var client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}

// CheckEndpoint refuses an address that no call could be sent to.
func CheckEndpoint(address string) error {
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
		return errors.New("the tool endpoint must be an http or https URL, such as http://127.0.0.1:9000/tools")
	}
	return nil
}

// Hidden stands for a password or a key in a stored address.
const Hidden = "hidden-secret"

var secretParameter = regexp.MustCompile(`(?i)([?&][^=&]*(?:key|token|secret|sig|auth|pass|code)[^=&]*=)[^&]*`)

// WithoutSecrets is an endpoint's address as a run may store it.
func WithoutSecrets(address string) string {
	if parsed, err := url.Parse(address); err == nil && parsed.User != nil {
		parsed.User = url.User(Hidden)
		address = parsed.String()
	}
	return secretParameter.ReplaceAllString(address, "${1}"+Hidden)
}

// endpoint answers calls by posting {"name", "arguments"} to the user's server.
type endpoint struct {
	url     string
	timeout time.Duration
}

func (e endpoint) respond(ctx context.Context, call invocation, try int) (string, error) {
	if err := pauseBefore(ctx, try); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, e.timeout, fmt.Errorf("no answer within %v", e.timeout))
	defer cancel()
	body := jsonval.Encode(struct {
		Name      string          `json:"name"`
		Arguments json.RawMessage `json:"arguments"`
	}{call.tool.Name, call.encoded})
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, e.url, strings.NewReader(body))
	if err != nil {
		return "", withoutURL(err)
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := client.Do(request)
	if err != nil {
		return "", transient{withoutURL(err)}
	}
	defer response.Body.Close()
	data, err := io.ReadAll(io.LimitReader(response.Body, maxResult+1))
	text := strings.TrimSpace(strings.ToValidUTF8(string(data), "\uFFFD"))
	switch {
	case response.StatusCode < 200 || response.StatusCode > 299:
		return "", statusError(response.StatusCode, fmt.Sprintf("%.*s", maxDetail, text))
	case err != nil:
		return "", transient{err}
	case len(data) > maxResult:
		return "", errTooLarge
	}
	return text, nil
}

func pauseBefore(ctx context.Context, try int) error {
	if try > 1 {
		select {
		case <-ctx.Done():
		case <-time.After(firstPause << (try - 2)):
		}
	}
	return ctx.Err()
}

// withoutURL keeps an address, which may hold a key, out of stored transcripts.
func withoutURL(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}
