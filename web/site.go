// Package web is the dashboard: echo handlers, templ views and a JSON API over
// a store. Filters live in the query string, and every page works without script.
package web

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net/http"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/klauspost/compress/gzhttp"
	"github.com/labstack/echo/v4"
	"github.com/labstack/echo/v4/middleware"

	"toolmend/internal/config"
	"toolmend/internal/production/inbox"
	"toolmend/internal/store"
	"toolmend/web/guard"
)

// Options are what the dashboard serves, and to whom.
type Options struct {
	Store  *store.Store
	Guard  guard.Guard
	Config config.File
	// Database and ConfigFile are absolute paths, for the commands that pages offer.
	// Database is empty for a store in memory. ConfigFile need not exist; Compare
	// reads its limits afresh.
	Database, ConfigFile string
	// Inbox takes in captures. Nil is one with the default options.
	Inbox *inbox.Inbox
	// SuiteDir is the folder that promoted cases are written to, if any.
	SuiteDir string
	// Demo marks a store that was filled from the bundled recordings. Pages open on the largest of them.
	Demo bool
	// Log receives the detail of internal errors. Nil is slog's default.
	Log *slog.Logger
}

// site is the receiver of every handler.
type site struct {
	Options
	comparisons *lru.Cache[string, any]
	tries       modelQueues
}

// New returns the dashboard's handler.
func New(options Options) http.Handler {
	options.Log = cmp.Or(options.Log, slog.Default())
	options.Inbox = cmp.Or(options.Inbox, inbox.New(options.Store, inbox.Options{}))
	options.Guard = options.Guard.WithLogins(options.Store)
	s := &site{Options: options}
	s.comparisons, _ = lru.New[string, any](keptComparisons) // It fails only for a size below 1.

	e := echo.New()
	e.HTTPErrorHandler = s.fail
	e.Use(middleware.RecoverWithConfig(middleware.RecoverConfig{LogErrorFunc: withStack}), s.securityHeaders, s.authorize, limit)
	s.routes(e)
	return gzhttp.GzipHandler(headAsGet(e))
}

// headAsGet answers HEAD wherever GET is routed. net/http drops the body.
func headAsGet(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodHead {
			r = r.Clone(r.Context())
			r.Method = http.MethodGet
		}
		next.ServeHTTP(w, r)
	})
}

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; " +
	"connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"

func (s *site) securityHeaders(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		header := c.Response().Header()
		header.Set("Content-Security-Policy", contentPolicy)
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cross-Origin-Resource-Policy", "same-origin")
		header.Set("Cache-Control", "private, no-cache")
		if s.Guard.HasToken() {
			// The Back button shows a no-cache page without asking, even after Log out.
			header.Set("Cache-Control", "no-store")
		}
		return next(c)
	}
}

const (
	maxBody     = 1 << 20
	requestTime = 30 * time.Second
	uploadTime  = 15 * time.Minute
	originalKey = "original request"
)

// originalRequest is what a request had before limit bounded it.
type originalRequest struct {
	ctx  context.Context
	body io.ReadCloser
}

// limit bounds a request's body and time, unless its route says otherwise with upload.
func limit(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		c.Set(originalKey, originalRequest{c.Request().Context(), c.Request().Body})
		return withLimits(c, next, maxBody, requestTime)
	}
}

// upload is route middleware for a request that may be large or slow.
func upload(maxBytes int64) echo.MiddlewareFunc {
	return func(next echo.HandlerFunc) echo.HandlerFunc {
		return func(c echo.Context) error {
			if c.Request().ContentLength > maxBytes {
				return &http.MaxBytesError{Limit: maxBytes}
			}
			return withLimits(c, next, maxBytes, uploadTime)
		}
	}
}

func withLimits(c echo.Context, next echo.HandlerFunc, maxBytes int64, timeout time.Duration) error {
	original := c.Get(originalKey).(originalRequest)
	ctx, cancel := context.WithTimeout(original.ctx, timeout)
	defer cancel()
	// These fail only for a writer that has no connection, and so cannot stall.
	connection := http.NewResponseController(c.Response())
	_ = connection.SetReadDeadline(time.Now().Add(timeout))
	_ = connection.SetWriteDeadline(time.Now().Add(timeout + requestTime))

	request := c.Request().WithContext(ctx)
	request.Body = http.MaxBytesReader(c.Response().Writer, original.body, maxBytes)
	c.SetRequest(request)
	return next(c)
}
