package guard

import (
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"
)

const (
	cookiePrefix = "toolmend_session"
	// loginLife is long because a dashboard on a wall has no keyboard.
	loginLife = 90 * 24 * time.Hour
)

// Logins records which browsers are logged in, so that logging out holds
// against a copy of the cookie, and across a restart.
type Logins interface {
	AddLogin(ctx context.Context, key string, life time.Duration) error
	HasLogin(ctx context.Context, key string) (bool, error)
	RemoveLogin(ctx context.Context, key string) error
}

// WithLogins returns a guard that also admits browsers that have logged in.
func (g Guard) WithLogins(logins Logins) Guard {
	g.logins = logins
	return g
}

// LogIn gives the browser a cookie with a random value. It needs WithLogins.
func (g Guard) LogIn(w http.ResponseWriter, r *http.Request) error {
	value := rand.Text()
	if err := g.logins.AddLogin(r.Context(), g.loginKey(value), loginLife); err != nil {
		return err
	}
	setCookie(w, r, value, int(loginLife.Seconds()))
	return nil
}

// LogOut ends the request's login, and removes its cookie. It needs WithLogins.
func (g Guard) LogOut(w http.ResponseWriter, r *http.Request) error {
	for _, cookie := range r.CookiesNamed(cookieName(r)) {
		if err := g.logins.RemoveLogin(r.Context(), g.loginKey(cookie.Value)); err != nil {
			return err
		}
	}
	setCookie(w, r, "", -1)
	return nil
}

// checkLogin returns ErrToken unless the request's cookie is that of a current login.
func (g Guard) checkLogin(r *http.Request) error {
	cookie, err := r.Cookie(cookieName(r))
	if err != nil || g.logins == nil {
		return ErrToken
	}
	found, err := g.logins.HasLogin(r.Context(), g.loginKey(cookie.Value))
	if err == nil && !found {
		return ErrToken
	}
	return err
}

// loginKey depends on the token, so that changing the token ends every login.
func (g Guard) loginKey(cookieValue string) string {
	mac := hmac.New(sha256.New, []byte(g.token))
	mac.Write([]byte(cookieValue))
	return hex.EncodeToString(mac.Sum(nil))
}

// cookieName holds the port. Browsers share cookies between the ports of a
// host, so two dashboards there would overwrite each other's.
func cookieName(r *http.Request) string {
	return cookiePrefix + "_" + (&url.URL{Host: r.Host}).Port()
}

func setCookie(w http.ResponseWriter, r *http.Request, value string, maxAge int) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName(r), Value: value, Path: "/", MaxAge: maxAge, HttpOnly: true,
		// Lax, so that a link from a CI summary opens the page; writes are checked by origin.
		SameSite: http.SameSiteLaxMode,
		Secure:   r.TLS != nil || r.Header.Get("X-Forwarded-Proto") == "https",
	})
}

// dropLoginCookies removes the cookies of the host's dashboards, which browsers send to the proxy's port too.
func dropLoginCookies(r *http.Request) {
	ours := func(cookie *http.Cookie) bool { return strings.HasPrefix(cookie.Name, cookiePrefix) }
	cookies := r.Cookies()
	if !slices.ContainsFunc(cookies, ours) {
		return
	}
	r.Header.Del("Cookie")
	for _, cookie := range slices.DeleteFunc(cookies, ours) {
		r.AddCookie(cookie)
	}
}
