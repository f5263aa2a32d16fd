// Package proxy stands between an agent and its model server. Observing, it
// passes bytes through and captures on the side. With a policy, it runs the
// healing loop before the client sees a call.
//
// Requests and responses are edited as bytes and never rebuilt from our own
// types, so that what the proxy does not know survives.
package proxy

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/tidwall/gjson"

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/production/capture"
)

// OutcomeHeader tells the client how its step ended, or "unchecked" where a
// policy could not be applied. It is absent once text has begun to stream.
const OutcomeHeader = "X-Toolmend-Outcome"

const (
	// maxRequestBytes bounds a chat request that is read. A longer one passes through.
	maxRequestBytes = 64 << 20
	uploadTimeout   = 2 * time.Minute
)

// Options configure a proxy.
type Options struct {
	// Upstream is the model server's address, with or without /v1.
	Upstream string
	// Policy is nil for a proxy that only observes.
	Policy *config.Policy
	// RetryCaps overrides the policy's retries for the models that it names.
	RetryCaps map[string]*int
	// Stronger and StandIn are needed only where the policy names them.
	Stronger, StandIn chat.ConfiguredModel
	// Sink, if set, gets every step that offered tools.
	Sink capture.Sink
	Log  *slog.Logger
}

// Proxy is an http.Handler. It checks neither tokens nor origins: wrap it in a guard.
type Proxy struct {
	opts     Options
	upstream *upstream
	reverse  httputil.ReverseProxy
	tools    contract.Cache
}

// New returns a proxy to one upstream. It sends nothing.
func New(opts Options) (*Proxy, error) {
	base, err := backend.ParseAddress(opts.Upstream, "")
	if err != nil {
		return nil, err
	}
	if base.User != nil || base.RawQuery != "" {
		return nil, errors.New("the address must hold no credentials or query: clients send their own, and the proxy forwards them")
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	p := &Proxy{opts: opts, upstream: &upstream{base: base, transport: backend.NewTransport(256)}}
	p.reverse = httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.Out.URL, r.Out.Host = p.upstream.urlFor(r.In.URL), "" },
		Transport:    p.upstream.transport,
		BufferPool:   new(bufferPool),
		ErrorHandler: p.badGateway,
		ErrorLog:     slog.NewLogLogger(opts.Log.Handler(), slog.LevelDebug),
	}
	return p, nil
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	dialect := dialectOf(r)
	if dialect == nil {
		p.reverse.ServeHTTP(w, r)
		return
	}
	body, err := readBody(w, r)
	if err != nil {
		writeError(w, r, http.StatusBadRequest, "the request could not be read: "+err.Error())
		return
	}
	if len(body) > maxRequestBytes || r.Header.Get("Content-Encoding") != "" {
		p.unchecked(w, errors.New("the request is compressed or over 64 MiB"))
		p.reverse.ServeHTTP(w, r)
		return
	}
	if !gjson.GetBytes(body, "tools.0").Exists() {
		p.reverse.ServeHTTP(w, r)
		return
	}
	// Replies are read on their way, so they must come uncompressed.
	r.Header.Del("Accept-Encoding")
	if p.opts.Policy != nil {
		step, err := p.newStep(w, r, dialect, body)
		if err == nil {
			step.run()
			return
		}
		p.unchecked(w, err)
	}
	p.observe(w, r, body)
}

// readBody reads a request up to just past the limit, and leaves it readable again.
func readBody(w http.ResponseWriter, r *http.Request) ([]byte, error) {
	// A writer that has no deadlines has no slow clients either.
	controller := http.NewResponseController(w)
	_ = controller.SetReadDeadline(time.Now().Add(uploadTimeout))
	body, err := io.ReadAll(io.LimitReader(r.Body, maxRequestBytes+1))
	_ = controller.SetReadDeadline(time.Time{})
	if len(body) > maxRequestBytes {
		r.Body = io.NopCloser(io.MultiReader(bytes.NewReader(body), r.Body))
	} else {
		r.Body = io.NopCloser(bytes.NewReader(body))
	}
	return body, err
}

func (p *Proxy) unchecked(w http.ResponseWriter, cause error) {
	if p.opts.Policy == nil {
		return
	}
	w.Header().Set(OutcomeHeader, "unchecked")
	if !errors.Is(cause, errNoCallWanted) {
		p.opts.Log.Warn("passing a request through unchecked", "cause", cause)
	}
}

func (p *Proxy) badGateway(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() != nil {
		return
	}
	p.opts.Log.Warn("the upstream failed", "error", err)
	writeError(w, r, http.StatusBadGateway, p.upstreamFailure(err))
}

func (p *Proxy) upstreamFailure(err error) string {
	// The URL of a request may hold a key.
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	return fmt.Sprintf("toolmend's upstream at %s failed: %v", p.upstream.base.Host, err)
}

func writeError(w http.ResponseWriter, r *http.Request, status int, message string) {
	dialect := openAI
	if strings.HasPrefix(r.URL.Path, "/api/") {
		dialect = ollama
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(dialect.errorBody(message)) // The client may have gone.
}

type bufferPool struct{ pool sync.Pool }

const bufferBytes = 16 << 10

func (p *bufferPool) Get() []byte {
	if buffer, ok := p.pool.Get().(*[bufferBytes]byte); ok {
		return buffer[:]
	}
	return make([]byte, bufferBytes)
}

func (p *bufferPool) Put(buffer []byte) { p.pool.Put((*[bufferBytes]byte)(buffer)) }
