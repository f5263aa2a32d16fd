package guard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"toolmend/internal/store"
)

func TestOnlyLoopbackMayGoWithoutAToken(t *testing.T) {
	for addr, allowed := range map[string]bool{
		"127.0.0.1:8080": true, "localhost:0": true, "[::1]:8080": true, "127.8.0.1:80": true,
		":8080": false, "0.0.0.0:8080": false, "[::]:8080": false, "192.0.2.7:8080": false, "box.example:8080": false,
	} {
		for _, blank := range []string{"", " \n"} {
			if _, err := New(addr, blank); (err == nil) != allowed {
				t.Errorf("New(%q, %q): %v", addr, blank, err)
			}
		}
		if _, err := New(addr, "secret"); err != nil {
			t.Errorf("New(%q) with a token: %v", addr, err)
		}
	}
	if _, err := New("8080", "secret"); err == nil || !strings.Contains(err.Error(), "127.0.0.1:8080") {
		t.Errorf("a bare port should show the form of an address: %v", err)
	}
}

func request(method, host string, headers ...string) *http.Request {
	r := httptest.NewRequest(method, "/", nil)
	r.Host = host
	for i := 0; i < len(headers); i += 2 {
		r.Header.Set(headers[i], headers[i+1])
	}
	return r
}

func TestCheck(t *testing.T) {
	open, locked := Guard{}, Guard{token: "secret"}
	for name, test := range map[string]struct {
		guard   Guard
		request *http.Request
		want    error
	}{
		"loopback":          {open, request("GET", "127.0.0.1:8080"), nil},
		"localhost":         {open, request("GET", "LOCALHOST"), nil},
		"IPv6":              {open, request("GET", "[::1]"), nil},
		"rebound name":      {open, request("GET", "rebound.example:8080"), ErrHost},
		"look-alike name":   {open, request("GET", "localhost.example"), ErrHost},
		"cross-site write":  {open, request("POST", "localhost", "Sec-Fetch-Site", "cross-site"), ErrCrossSite},
		"write from a port": {open, request("POST", "localhost:1", "Origin", "http://localhost:2"), ErrCrossSite},
		"own write":         {open, request("POST", "localhost", "Sec-Fetch-Site", "same-origin"), nil},
		"cross-site link":   {open, request("GET", "localhost", "Sec-Fetch-Site", "cross-site"), nil},
		"loopback needs it": {locked, request("GET", "127.0.0.1"), ErrToken},
		"bearer":            {locked, request("GET", "box", "Authorization", "bearer secret"), nil},
		"wrong bearer":      {locked, request("GET", "box", "Authorization", "Bearer secre"), ErrToken},
		"own header":        {locked, request("GET", "box", "Authorization", "Bearer upstream", TokenHeader, "secret"), nil},
	} {
		if got := test.guard.Check(test.request); !errors.Is(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
	if open.Accepts("") {
		t.Error("a guard with no token accepts the empty one")
	}
}

func TestTheUpstreamSeesOnlyItsOwnCredentials(t *testing.T) {
	g := Guard{token: "secret"}
	var seen http.Header
	proxy := g.WrapProxy(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { seen = r.Header }))

	proxy.ServeHTTP(httptest.NewRecorder(), request("POST", "box",
		"Authorization", "Bearer upstream", TokenHeader, "secret", "Cookie", cookiePrefix+"_8080=x; theirs=1"))
	if seen.Get("Authorization") != "Bearer upstream" || seen.Get(TokenHeader) != "" || seen.Get("Cookie") != "theirs=1" {
		t.Errorf("upstream saw %v", seen)
	}
	proxy.ServeHTTP(httptest.NewRecorder(), request("POST", "box", "Authorization", "Bearer secret"))
	if len(seen) != 0 {
		t.Errorf("upstream saw %v", seen)
	}

	seen = nil
	refusal := httptest.NewRecorder()
	proxy.ServeHTTP(refusal, request("POST", "box"))
	if seen != nil || refusal.Code != http.StatusUnauthorized || !strings.Contains(refusal.Body.String(), TokenHeader) {
		t.Errorf("without the token: %d %s", refusal.Code, refusal.Body)
	}
}

func TestALoginHoldsUntilItEnds(t *testing.T) {
	st, err := store.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	g := Guard{token: "secret"}.WithLogins(st)
	logIn := func(host string) string {
		response := httptest.NewRecorder()
		if err := g.LogIn(response, request("POST", host)); err != nil {
			t.Fatal(err)
		}
		cookie, _, _ := strings.Cut(response.Header().Get("Set-Cookie"), ";")
		return cookie
	}
	kept, ended, expired := logIn("box:1"), logIn("box:1"), "toolmend_session_1=old"
	err = errors.Join(
		g.LogOut(httptest.NewRecorder(), request("POST", "box:1", "Cookie", ended)),
		st.AddLogin(t.Context(), g.loginKey("old"), -time.Hour))
	if err != nil {
		t.Fatal(err)
	}

	restarted := Guard{token: "secret"}.WithLogins(st)
	for name, test := range map[string]struct {
		guard   Guard
		request *http.Request
		want    error
	}{
		"logged in":           {restarted, request("GET", "box:1", "Cookie", kept), nil},
		"beside another port": {restarted, request("GET", "box:1", "Cookie", "toolmend_session_2=other; "+kept), nil},
		"logged out":          {restarted, request("GET", "box:1", "Cookie", ended), ErrToken},
		"expired":             {restarted, request("GET", "box:1", "Cookie", expired), ErrToken},
		"a new token":         {Guard{token: "new"}.WithLogins(st), request("GET", "box:1", "Cookie", kept), ErrToken},
		"at the proxy":        {Guard{token: "secret"}, request("GET", "box:1", "Cookie", kept), ErrToken},
		"cross-site":          {restarted, request("POST", "box:1", "Cookie", kept, "Sec-Fetch-Site", "cross-site"), ErrCrossSite},
	} {
		if got := test.guard.Check(test.request); !errors.Is(got, test.want) {
			t.Errorf("%s: got %v, want %v", name, got, test.want)
		}
	}
	if !strings.HasPrefix(logIn("box:2"), "toolmend_session_2=") {
		t.Error("two dashboards on one host share a cookie")
	}
}
