package main

import (
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/production/inbox"
	"toolmend/internal/store"
	"toolmend/web/guard"
)

func TestProxyFlagsAreChecked(t *testing.T) {
	const upstream = "http://127.0.0.1:1"
	for want, flags := range map[string]proxyFlags{
		"needs both":        {policy: "feedback"},
		guard.TokenVariable: {listen: "0.0.0.0:0", upstream: upstream},
		"own address":       {listen: "localhost:1", upstream: upstream + "/v1"},
		"the upstream":      {listen: "127.0.0.1:0", upstream: "ftp://127.0.0.1"},
		"feedbak":           {listen: "127.0.0.1:0", upstream: upstream, policy: "feedbak"},
	} {
		if _, err := flags.start(t.Context(), environment{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%+v: got %v, want %q", flags, err, want)
		}
	}
}

// The database is closed throughout, which traffic must not notice.
func TestProxyIsGuardedAndOutlivesStorage(t *testing.T) {
	upstream := backendtest.NewServer(func(backendtest.Request) backendtest.Response {
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "ping"}}}}
	})
	defer upstream.Close()
	broken, err := store.OpenMemory()
	if err != nil {
		t.Fatal(err)
	}
	broken.Close()
	for _, test := range []struct {
		token, host string
		header      http.Header
		status      int
	}{
		{"", "localhost", nil, http.StatusOK},
		{"", "rebound.example", nil, http.StatusForbidden},
		{"", "localhost", http.Header{"Sec-Fetch-Site": {"cross-site"}}, http.StatusForbidden},
		{"ours", "localhost", http.Header{"Authorization": {"Bearer theirs"}}, http.StatusUnauthorized},
		{"ours", "localhost", http.Header{"Authorization": {"Bearer theirs"}, guard.TokenHeader: {"ours"}}, http.StatusOK},
	} {
		flags := proxyFlags{listen: "127.0.0.1:0", upstream: upstream.URL, policy: "feedback"}
		env := environment{Token: test.token, Inbox: inbox.New(broken, inbox.Options{}), Log: slog.New(slog.DiscardHandler)}
		service, err := flags.start(t.Context(), env)
		if err != nil {
			t.Fatal(err)
		}
		request, response := httptest.NewRequest(http.MethodPost, "/api/chat", strings.NewReader(
			`{"model":"m","messages":[{"role":"user","content":"Hi"}],"tools":[{"type":"function","function":{"name":"ping"}}]}`)), httptest.NewRecorder()
		request.Host, request.Header = test.host, test.header
		service.Server.Handler.ServeHTTP(response, request)
		service.Close()
		if body, _ := io.ReadAll(response.Body); response.Code != test.status || strings.Contains(string(body), "ping") != (test.status == http.StatusOK) {
			t.Errorf("%+v: got %d %s", test, response.Code, body)
		}
	}
	if sent := upstream.Requests(); len(sent) != 2 || sent[1].Header.Get(guard.TokenHeader) != "" || sent[1].Header.Get("Authorization") != "Bearer theirs" {
		t.Errorf("the upstream got %+v", sent)
	}
}
