package backend

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"toolmend/internal/backend/wire"
	"toolmend/internal/chat"
)

// checkTimeout bounds the questions that need no inference.
const checkTimeout = 15 * time.Second

// server is the HTTP side of a backend.
type server struct {
	// base holds no credentials: the transport adds them, so no error can quote them.
	base    *url.URL
	client  *http.Client
	secrets []string
	// quirks grows as the server refuses requests.
	quirks atomic.Pointer[Quirks]
	*retrier
}

func newServer(base *url.URL, opts Options) *server {
	public := &url.URL{Scheme: base.Scheme, Host: base.Host, Path: base.Path}
	password, _ := base.User.Password()
	key := strings.TrimSpace(opts.APIKey)
	transport := &credentials{host: base.Host, user: base.User, key: key, query: base.RawQuery, next: NewTransport(max(opts.Concurrency, 8))}
	secrets := []string{key, password}
	if base.User != nil {
		secrets = append(secrets, base64.StdEncoding.EncodeToString([]byte(base.User.Username()+":"+password)))
	}
	for _, values := range base.Query() {
		secrets = append(secrets, values...)
	}
	s := &server{base: public, client: &http.Client{Transport: transport}, secrets: secrets, retrier: newRetrier(opts)}
	s.quirks.Store(new(Quirks))
	return s
}

// NewTransport reaches a model server, and keeps up to idle connections to it.
// It sets no limit on the wait for a reply, which may take minutes.
func NewTransport(idle int) *http.Transport {
	return &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 10 * time.Second}).DialContext,
		TLSHandshakeTimeout: 10 * time.Second,
		MaxIdleConnsPerHost: idle,
		IdleConnTimeout:     time.Minute,
		DisableCompression:  true,
	}
}

// credentials signs requests to one host, and so never follows a redirect elsewhere.
type credentials struct {
	host, key, query string
	user             *url.Userinfo
	next             http.RoundTripper
}

func (c *credentials) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Host == c.host && (c.key != "" || c.user != nil || c.query != "") {
		request = request.Clone(request.Context())
		request.URL.RawQuery = c.query
		if password, _ := c.user.Password(); c.user != nil {
			request.SetBasicAuth(c.user.Username(), password)
		} else if c.key != "" {
			request.Header.Set("Authorization", "Bearer "+c.key)
		}
	}
	return c.next.RoundTrip(request)
}

// statusError is an answer other than 200, or an error reported under 200.
type statusError struct {
	code       int
	message    string
	body       []byte
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	return fmt.Sprintf("the model server answered %d: %.300s", e.code, cmp.Or(e.message, http.StatusText(e.code)))
}

// status returns the code and message of a statusError, and zeros for any other error.
func status(err error) (code int, message string) {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.code, failure.message
	}
	return 0, ""
}

var errTooLarge = fmt.Errorf("the model server's reply is over %d MiB", wire.MaxReplyBytes>>20)

// send makes one request, a GET if there is no payload, and returns the body of a 200.
func (s *server) send(ctx context.Context, path string, payload any) ([]byte, error) {
	method, body := http.MethodGet, []byte(nil)
	if payload != nil {
		var err error
		if body, err = json.Marshal(payload); err != nil {
			return nil, fmt.Errorf("encoding the request: %w", err)
		}
		method = http.MethodPost
	}
	request, err := http.NewRequestWithContext(ctx, method, s.base.String()+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := s.client.Do(request)
	if err != nil {
		return nil, s.unreachable(err)
	}
	defer response.Body.Close()
	body, err = io.ReadAll(io.LimitReader(response.Body, wire.MaxReplyBytes+1))
	switch {
	case err != nil:
		return nil, s.unreachable(err)
	case len(body) > wire.MaxReplyBytes:
		return nil, errTooLarge
	case response.StatusCode != http.StatusOK:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return nil, &statusError{response.StatusCode, s.scrub(wire.ErrorMessage(body)), body, time.Duration(seconds) * time.Second}
	}
	return body, nil
}

// complete posts a chat request and gathers the reply, with add as its reader.
func (s *server) complete(ctx context.Context, path string, payload any, add func(*wire.Output, []byte) (wire.Delta, error)) (*wire.Output, error) {
	start := time.Now()
	body, err := s.send(ctx, path, payload)
	if err != nil {
		return nil, err
	}
	output := new(wire.Output)
	if _, err = add(output, body); err != nil {
		// A gateway may stream lines although it was asked not to.
		for line := range bytes.Lines(bytes.TrimSpace(body)) {
			if _, err = add(output, line); err != nil {
				break
			}
		}
		if err == nil && !output.Done && output.Error == "" {
			err = errors.New("the reply broke off")
		}
	}
	switch {
	case err != nil:
		return nil, &statusError{code: http.StatusInternalServerError, message: s.scrub(err.Error())}
	case output.Error != "" || !output.Seen:
		return nil, &statusError{code: http.StatusInternalServerError, message: s.scrub(cmp.Or(output.Error, "the reply holds no message")), body: output.ErrorBody}
	}
	if output.Usage.LatencyMS == 0 {
		output.Usage.LatencyMS = milliseconds(time.Since(start))
	}
	return output, nil
}

func milliseconds(duration time.Duration) float64 { return float64(duration.Microseconds()) / 1000 }

func (s *server) unreachable(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Errorf("%w at %s (%s)", ErrNoServer, s.base, s.scrub(err.Error()))
}

// scrub removes credentials that a server has echoed. A very short one is a
// placeholder, and would match ordinary words.
func (s *server) scrub(message string) string {
	for _, secret := range s.secrets {
		if len(secret) >= 6 {
			message = strings.ReplaceAll(message, secret, "[hidden]")
		}
	}
	return message
}

// refusedOutput is the model's reply behind a server error that only says that
// its output could not be parsed.
func refusedOutput(err error) (chat.Reply, bool) {
	failure, ok := errors.AsType[*statusError](err)
	if !ok {
		return chat.Reply{}, false
	}
	reply, ok := wire.FailedGeneration(failure.body)
	if !ok && failure.code >= http.StatusInternalServerError {
		reply, ok = wire.Refused(failure.message)
	}
	return reply, ok
}
