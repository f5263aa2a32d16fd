package web

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"log/slog"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"toolmend/internal/browsertest"
	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/record"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
	"toolmend/web/guard"
)

// awkward would act in a page, an address, a shell and a spreadsheet, were it not kept as text.
const awkward = `=1+1"'><mark id=escaped>&x=../#%`

type replies func(chat.Request) chat.Reply

func (r replies) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	return r(request), nil
}

// awkwardStore has two runs in which every name and every text is awkward.
func awkwardStore(t *testing.T) *store.Store {
	t.Helper()
	schema := jsonval.Encode(map[string]any{"type": "object", "properties": map[string]any{
		awkward: map[string]any{"type": "integer", "minimum": 1, "description": awkward},
	}})
	tools, err := contract.Compile([]contract.Spec{{Tool: chat.Tool{Name: awkward, Description: awkward, Parameters: json.RawMessage(schema)}}})
	must(t, err)
	c := &dataset.Case{
		ID: awkward, Suite: awkward, Tags: []string{awkward}, Note: awkward, Tools: tools,
		Messages: []chat.Message{{Role: chat.User, Content: awkward}},
		Expect:   &dataset.Expect{Ask: dataset.Ask{Expected: true, Words: []string{awkward}}},
	}
	model := replies(func(request chat.Request) chat.Reply {
		arguments := jsonval.Encode(map[string]string{awkward: awkward + strings.Repeat("x", len(request.Messages))})
		return chat.Reply{Content: awkward, Thinking: awkward, Calls: []chat.Call{{Name: awkward, Arguments: arguments}}}
	})
	st := emptyStore(t)
	for night := range 2 {
		run := storetest.NewRun(storetest.Size{Cases: 1}, night)
		run.ID, run.Label, run.Models[0].Name, run.Policies[0].Name = awkward+run.ID, awkward, awkward, awkward
		run.Models[0].Digest = awkward + run.ID
		trial := record.Trial{TrialKey: record.TrialKey{Suite: awkward, Case: awkward, Model: awkward, Policy: awkward, Repeat: 1}}
		trial.Transcript = loop.Loop{Tools: tools, Policy: run.Policies[0], Model: chat.ConfiguredModel{Model: model}}.Run(t.Context(), c.Messages, nil)
		trial.GradeBy(c)
		must(t, st.CreateRun(t.Context(), run, storetest.Stream([]*dataset.Case{c})))
		must(t, st.AddTrials(t.Context(), run.ID, []record.Trial{trial}))
		must(t, st.FinishRun(t.Context(), run.ID))
	}
	return st
}

// TestTextStaysTextBehindEveryLink follows each shape of link twice, from the overview on.
func TestTextStaysTextBehindEveryLink(t *testing.T) {
	v := visit(t, awkwardStore(t))
	queue, shapes, paths := []string{"/"}, map[string]int{}, map[string]bool{}
	for ; len(queue) > 0; queue = queue[1:] {
		address := queue[0]
		response := v.get(address)
		switch mediaType := response.Header().Get("Content-Type"); {
		case strings.HasPrefix(mediaType, "text/csv"):
			rows, err := csv.NewReader(response.Body).ReadAll()
			must(t, err)
			if slices.ContainsFunc(slices.Concat(rows...), func(cell string) bool { return strings.HasPrefix(cell, "=") }) {
				t.Errorf("%s has a formula", address)
			}
		case strings.HasPrefix(mediaType, "text/html"):
			page, err := goquery.NewDocumentFromReader(response.Body)
			must(t, err)
			if found := page.Find("#escaped, [style], style, script:not([src])"); found.Length() > 0 {
				t.Errorf("%s has a %s element that it should not", address, goquery.NodeName(found))
			}
			for _, link := range page.Find("a[href^='/']").EachIter() {
				target, err := url.Parse(link.AttrOr("href", ""))
				must(t, err)
				shape := target.Path + strings.Join(slices.Sorted(maps.Keys(params(target.Query()).only("tool", "field", "model", "rate", "id", "by", "case"))), " ")
				if shapes[shape]++; shapes[shape] <= 2 {
					queue, paths[target.Path] = append(queue, target.RequestURI()), true
				}
			}
		}
	}
	for _, path := range []string{"/field", "/tool", "/trial", "/case", "/run", "/api/v1/trials.csv", "/api/v1/issues.csv", "/api/v1/flips.csv"} {
		if !paths[path] {
			t.Errorf("no link leads to %s", path)
		}
	}
	wantText(t, v.follow(v.page("/trials"), "#trials a.trial"), "h1", awkward, ".conversation", awkward, ".callee", awkward)
}

func lockedVisitor(t *testing.T) visitor {
	t.Helper()
	locked, err := guard.New("127.0.0.1:0", "secret")
	must(t, err)
	return visitor{t, New(Options{Store: filled(t), Guard: locked})}
}

func TestTheTokenGuardsAllButHealth(t *testing.T) {
	v := lockedVisitor(t)
	for _, route := range []string{
		"GET /", "GET /trial?id=1", "GET /api/v1/results", "GET /api/v1/trials.csv", "GET /inbox", "GET /nope", "GET " + script.path,
		"HEAD /runs", "POST /api/v1/runs", "POST /v1/traces", "POST /api/v1/captures",
	} {
		method, address, _ := strings.Cut(route, " ")
		if got := v.send(method, address, nil); got.Code != http.StatusUnauthorized || strings.Contains(got.Body.String(), "night-") {
			t.Errorf("%s without the token: %d", route, got.Code)
		}
	}
	v.get("/healthz")
	v.get(stylesheet.path)
	if got := v.send(http.MethodHead, "/api/v1/results", nil, "Authorization", "Bearer secret"); got.Code != http.StatusOK {
		t.Errorf("with the token: %d", got.Code)
	}
}

func TestLoggingInStaysOnTheSite(t *testing.T) {
	v := lockedVisitor(t)
	logIn := func(token, next string) *http.Response {
		form := url.Values{"token": {token}, "next": {next}}.Encode()
		return v.send(http.MethodPost, "/login", strings.NewReader(form), "Content-Type", "application/x-www-form-urlencoded").Result()
	}
	refused := logIn("guess", "/")
	defer refused.Body.Close()
	if refused.StatusCode != http.StatusUnauthorized || len(refused.Cookies()) > 0 {
		t.Errorf("a wrong token gave %d and %v", refused.StatusCode, refused.Cookies())
	}
	for next, want := range map[string]string{
		"/runs?label=a": "/runs?label=a", "//other.example": "/", `/\other.example`: "/", "https://other.example": "/", "/\t/other.example": "/", "": "/",
	} {
		response := logIn("secret", next)
		response.Body.Close()
		cookie := response.Cookies()[0]
		if got := response.Header.Get("Location"); got != want || !cookie.HttpOnly || strings.Contains(cookie.Value, "secret") {
			t.Errorf("next %q led to %q, with the cookie %v", next, got, cookie)
		}
	}
}

func TestOtherSitesAreKeptOut(t *testing.T) {
	v := visit(t, filled(t))
	if got := v.send(http.MethodGet, ".rebound.example/", nil); got.Code != http.StatusForbidden || strings.Contains(got.Body.String(), "night-") {
		t.Errorf("another host name: %d", got.Code)
	}
	if got := v.send(http.MethodPost, "/api/v1/runs", nil, "Sec-Fetch-Site", "cross-site"); got.Code != http.StatusForbidden {
		t.Errorf("a cross-site write: %d", got.Code)
	}
	for _, address := range []string{"/", "/nope", "/api/v1/runs"} {
		policy := v.send(http.MethodGet, address, nil).Header().Get("Content-Security-Policy")
		if !strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s has the policy %q", address, policy)
		}
	}
}

func TestAnInternalErrorGoesToTheLogAlone(t *testing.T) {
	st := emptyStore(t)
	var log strings.Builder
	v := visitor{t, New(Options{Store: st, Log: slog.New(slog.NewTextHandler(&log, nil))})}
	must(t, st.Close())
	got := v.send(http.MethodGet, "/runs", nil)
	if got.Code != http.StatusInternalServerError || strings.Contains(got.Body.String(), "sql:") || !strings.Contains(log.String(), "sql:") {
		t.Errorf("status %d, log %q", got.Code, log.String())
	}
}

func TestACopiedCookieIsNoUseAfterLoggingOut(t *testing.T) {
	v := lockedVisitor(t)
	response := v.send(http.MethodPost, "/login", strings.NewReader("token=secret"), "Content-Type", "application/x-www-form-urlencoded")
	cookie, _, _ := strings.Cut(response.Header().Get("Set-Cookie"), ";")
	if got := v.send(http.MethodGet, "/trials", nil, "Cookie", cookie); got.Code != http.StatusOK || got.Header().Get("Cache-Control") != "no-store" {
		t.Errorf("logged in: %d, %v", got.Code, got.Header())
	}
	v.send(http.MethodPost, "/logout", nil, "Cookie", cookie)
	if got := v.send(http.MethodGet, "/trials", nil, "Cookie", cookie); got.Code != http.StatusUnauthorized {
		t.Errorf("logged out: %d", got.Code)
	}
}

func TestBrowserLogsInBehindATLSProxy(t *testing.T) {
	backend := httptest.NewServer(lockedVisitor(t).site)
	t.Cleanup(backend.Close)
	target, err := url.Parse(backend.URL)
	must(t, err)
	front := httptest.NewTLSServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(target)
		r.SetXForwarded()
		// Like nginx by default, this proxy does not pass Host on.
	}})
	t.Cleanup(front.Close)

	b := browsertest.Start(t, browsertest.Trusting(front.Certificate()))
	b.Tolerate("401")
	b.Open(front.URL + "/trials?policy=none")
	b.Set("#token", "secret")
	b.Follow("form button")
	b.Wait("#trials")
	// A list adds its run to the address.
	if got := b.Location(); !strings.HasPrefix(got, front.URL+"/trials?policy=none") {
		t.Errorf("logging in led to %s", got)
	}
	if cookies := b.Cookies(); len(cookies) != 1 || !cookies[0].Secure || !cookies[0].HTTPOnly {
		t.Errorf("the cookies are %+v", cookies)
	}
	b.Follow("form[action='/logout'] button")
	b.Open(front.URL + "/trials")
	b.Wait("#token")
}
