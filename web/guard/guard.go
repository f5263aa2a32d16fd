// Package guard decides which requests may reach the dashboard and the proxy.
//
// Without a token a server listens on loopback only, and answers only to
// loopback host names, so that a web page cannot reach it by DNS rebinding.
// With a token every request must carry it, on loopback too. Either way,
// browsers cannot send it cross-site writes.
package guard

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

const (
	// TokenVariable is the environment variable that holds the token.
	TokenVariable = "TOOLMEND_TOKEN"
	// TokenHeader carries the token where Authorization belongs to an upstream.
	TokenHeader = "X-Toolmend-Token"
)

// The reasons for a refusal.
var (
	ErrHost = errors.New("this server answers only to localhost; set " + TokenVariable +
		" to reach it by another name")
	ErrCrossSite = errors.New("cross-site requests are refused")
	ErrToken     = errors.New("this server needs its token, as a bearer token or in " + TokenHeader)
)

// Guard checks requests. The zero value is that of a loopback server with no token.
type Guard struct {
	token  string
	logins Logins
}

// New returns the guard for a server that is about to listen on addr. It
// refuses any address but loopback unless there is a token.
func New(addr, token string) (Guard, error) {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		return Guard{}, fmt.Errorf("%q is not an address such as 127.0.0.1:8080: %w", addr, err)
	}
	// A token read from a file tends to end in a newline, which no header can carry.
	token = strings.TrimSpace(token)
	if token == "" && !isLoopback(host) {
		return Guard{}, fmt.Errorf("refusing to listen on %s without a token: set %s, or listen on 127.0.0.1", addr, TokenVariable)
	}
	return Guard{token: token}, nil
}

func isLoopback(host string) bool {
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return strings.EqualFold(host, "localhost")
}

// HasToken reports whether requests need a token.
func (g Guard) HasToken() bool { return g.token != "" }

var crossOrigin = http.NewCrossOriginProtection()

// CheckOrigin returns ErrHost or ErrCrossSite for a request that another site
// may have caused. A server with a token answers to any name: a rebound name
// has no cookie for it, and so gains nothing.
func (g Guard) CheckOrigin(r *http.Request) error {
	if !g.HasToken() {
		host, _, err := net.SplitHostPort(r.Host)
		if err != nil {
			host = strings.Trim(r.Host, "[]")
		}
		if !isLoopback(host) {
			return ErrHost
		}
	}
	if crossOrigin.Check(r) != nil {
		return ErrCrossSite
	}
	return nil
}

// Check is CheckOrigin, and then ErrToken if the token is needed and absent.
// Any other error means that the logins could not be read.
func (g Guard) Check(r *http.Request) error {
	if err := g.CheckOrigin(r); err != nil {
		return err
	}
	if !g.HasToken() || g.Accepts(bearer(r)) || g.Accepts(r.Header.Get(TokenHeader)) {
		return nil
	}
	return g.checkLogin(r)
}

// Accepts reports whether candidate is the token. It compares digests, so
// that its time tells nothing of the token, not even the length.
func (g Guard) Accepts(candidate string) bool {
	got, want := sha256.Sum256([]byte(strings.TrimSpace(candidate))), sha256.Sum256([]byte(g.token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1 && g.HasToken()
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return token
}

// Status is the HTTP status for an error of Check.
func Status(err error) int {
	switch {
	case errors.Is(err, ErrToken):
		return http.StatusUnauthorized
	case errors.Is(err, ErrHost), errors.Is(err, ErrCrossSite):
		return http.StatusForbidden
	}
	return http.StatusInternalServerError
}

// WrapProxy lets checked requests through to next, without toolmend's own
// credentials, so that those never reach an upstream. It refuses in JSON.
func (g Guard) WrapProxy(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := g.Check(r); err != nil {
			w.Header().Set("Content-Type", "application/json")
			w.WriteHeader(Status(err))
			// A failed write means that the client has gone.
			_ = json.NewEncoder(w).Encode(map[string]string{"error": err.Error()})
			return
		}
		r = r.Clone(r.Context())
		r.Header.Del(TokenHeader)
		if g.Accepts(bearer(r)) {
			r.Header.Del("Authorization")
		}
		dropLoginCookies(r)
		next.ServeHTTP(w, r)
	})
}
