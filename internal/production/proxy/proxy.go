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

	"toolmend/internal/backend"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/production/capture"
)

// OutcomeHeader tells the client how its step ended, or "unchecked" where a
// policy could not be applied. It is absent once text has begun to stream.
const OutcomeHeader = "X-Toolmend-Outcome"

// ZoneHeader may name the IANA time zone of a request's user. It is not forwarded.
const ZoneHeader = "X-Toolmend-Time-Zone"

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
	// Config gives the users' time zone, and each model's retries.
	Config config.File
	// Tools adds their settings to the tools of a request.
	Tools *capture.DeclaredTools
	// Connect finds the stronger model and the stand-in, where the policy names them.
	Connect loop.Connector
	// Sink, if set, gets every step that offered tools.
	Sink capture.Sink
	Log  *slog.Logger
}

// Proxy is an http.Handler. It checks neither tokens nor origins: wrap it in a guard.
type Proxy struct {
	opts     Options
	upstream *upstream
	reverse  httputil.ReverseProxy
	schemas  contract.Cache
	zone     *time.Location
	// helpers are the other models that the policy names.
	helpers map[string]chat.ConfiguredModel
}

// New returns a proxy to one upstream. It connects the policy's other models, and
// sends the upstream nothing.
func New(opts Options) (*Proxy, error) {
	base, err := backend.ParseAddress(opts.Upstream, "")
	if err != nil {
		return nil, fmt.Errorf("the upstream: %w", err)
	}
	if base.User != nil || base.RawQuery != "" {
		return nil, errors.New("the upstream's address must hold no credentials or query: clients send their own, and the proxy forwards them")
	}
	opts.Log = cmp.Or(opts.Log, slog.New(slog.DiscardHandler))
	p := &Proxy{opts: opts, upstream: &upstream{base: base, transport: backend.NewTransport(256)}, zone: opts.Config.Zone()}
	if opts.Policy != nil {
		p.helpers = map[string]chat.ConfiguredModel{}
		for _, name := range []string{opts.Policy.EscalateTo, opts.Policy.StandIn} {
			if name == "" {
				continue
			}
			if p.helpers[name], err = opts.Connect(name); err != nil {
				return nil, fmt.Errorf("policy %s: %w", opts.Policy.Name, err)
			}
		}
	}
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
	dialect, zoneName := dialectOf(r), r.Header.Get(ZoneHeader)
	r.Header.Del(ZoneHeader)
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
	fields := jsonval.Raw(body).Fields()
	if len(fields["tools"].Items()) == 0 {
		p.reverse.ServeHTTP(w, r)
		return
	}
	clock := chat.Clock{Now: time.Now(), Zone: p.zone}
	if zoneName != "" {
		if clock.Zone, err = time.LoadLocation(zoneName); err != nil || zoneName == "Local" {
			writeError(w, r, http.StatusBadRequest, fmt.Sprintf("%s: unknown time zone %.60q: use an IANA name, such as Europe/Berlin", ZoneHeader, zoneName))
			return
		}
	}
	// Replies are read on their way, so they must come uncompressed.
	r.Header.Del("Accept-Encoding")
	if p.opts.Policy != nil {
		step, err := p.newStep(w, r, dialect, body, fields)
		if err == nil {
			step.run(clock)
			return
		}
		p.unchecked(w, err)
	}
	p.observe(w, r, body, clock)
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
