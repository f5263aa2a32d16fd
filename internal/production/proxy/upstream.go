package proxy

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ollama/ollama/api"

	"toolmend/internal/backend"
	"toolmend/internal/backend/wire"
)

// probeTimeout bounds the questions that the proxy asks for itself.
const probeTimeout = 5 * time.Second

// upstream is the one server behind the proxy. It is always asked with the
// headers of the client on whose behalf it is asked.
type upstream struct {
	base      *url.URL
	transport http.RoundTripper
	// ollamaVersion is nil until known, and empty for another kind of server.
	ollamaVersion atomic.Pointer[string]
	// sglang is nil until known.
	sglang atomic.Pointer[bool]
	// learnt holds the backend.Quirks of each model for which a request had to be adapted.
	learnt sync.Map
}

// urlFor puts a request's path under the base, with one /v1 between them.
func (u *upstream) urlFor(requested *url.URL) *url.URL {
	base := u.base
	if strings.HasPrefix(requested.Path, "/v1/") || strings.HasPrefix(requested.Path, "/api/") {
		base = u.root()
	}
	return &url.URL{
		Scheme: base.Scheme, Host: base.Host, RawQuery: requested.RawQuery,
		Path: base.Path + requested.Path, RawPath: base.EscapedPath() + requested.EscapedPath(),
	}
}

func (u *upstream) root() *url.URL {
	return &url.URL{Scheme: u.base.Scheme, Host: u.base.Host, Path: strings.TrimSuffix(u.base.Path, "/v1")}
}

// post sends a client's request with another body.
func (u *upstream) post(ctx context.Context, client *http.Request, body []byte) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, u.urlFor(client.URL).String(), bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	copyHeaders(request.Header, client.Header)
	return u.transport.RoundTrip(request)
}

// copyHeaders leaves out those that describe one connection or one body.
func copyHeaders(to, from http.Header) {
	for name, values := range from {
		switch name {
		case "Connection", "Keep-Alive", "Proxy-Connection", "Proxy-Authenticate", "Proxy-Authorization",
			"Te", "Trailer", "Transfer-Encoding", "Upgrade", "Expect", "Content-Length", "Etag":
		default:
			to[name] = values
		}
	}
	for name := range strings.SplitSeq(from.Get("Connection"), ",") {
		to.Del(strings.TrimSpace(name))
	}
}

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

func (u *upstream) ollamaClient(client *http.Request) *api.Client {
	return api.NewClient(u.root(), &http.Client{
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: roundTripper(func(request *http.Request) (*http.Response, error) {
			request = request.Clone(request.Context())
			copyHeaders(request.Header, client.Header)
			return u.transport.RoundTrip(request)
		}),
	})
}

// version returns Ollama's version, or "" if the upstream is something else.
func (u *upstream) version(client *http.Request) string {
	if known := u.ollamaVersion.Load(); known != nil {
		return *known
	}
	ctx, cancel := context.WithTimeout(client.Context(), probeTimeout)
	defer cancel()
	version, err := u.ollamaClient(client).Version(ctx)
	// A server that is away, or that refuses this client, has not said what it is.
	_, refused := errors.AsType[api.AuthorizationError](err)
	_, away := errors.AsType[*url.Error](err)
	if status, _ := errors.AsType[api.StatusError](err); !away && !refused && status.StatusCode < http.StatusInternalServerError {
		u.ollamaVersion.Store(&version)
	}
	return version
}

// quirks describes one of Ollama's models. Only a retry needs that, and beside
// a retry it costs little, so it is asked afresh and is never out of date.
func (u *upstream) quirks(client *http.Request, model string) backend.Quirks {
	ctx, cancel := context.WithTimeout(client.Context(), probeTimeout)
	defer cancel()
	shown, err := u.ollamaClient(client).Show(ctx, &api.ShowRequest{Model: model})
	if err != nil {
		shown = new(api.ShowResponse)
	}
	quirks := backend.QuirksOf(u.version(client), shown)
	quirks.NoFormat = quirks.NoFormat || backend.IsCloud(u.base.Hostname(), model)
	return quirks
}

// isSGLang goes by the owner in the upstream's list of models.
func (u *upstream) isSGLang(client *http.Request) bool {
	if known := u.sglang.Load(); known != nil {
		return *known
	}
	ctx, cancel := context.WithTimeout(client.Context(), probeTimeout)
	defer cancel()
	list := u.urlFor(&url.URL{Path: strings.TrimSuffix(client.URL.Path, "chat/completions") + "models"})
	request, _ := http.NewRequestWithContext(ctx, http.MethodGet, list.String(), nil) // The address has been parsed before.
	copyHeaders(request.Header, client.Header)
	response, err := u.transport.RoundTrip(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(response.Body, wire.MaxReplyBytes)) // Part of the list is enough.
	is := get(body, "data.0.owned_by").Text() == backend.SGLangServer
	if response.StatusCode == http.StatusOK || response.StatusCode == http.StatusNotFound {
		u.sglang.Store(&is)
	}
	return is
}
