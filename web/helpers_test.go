package web

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/PuerkitoBio/goquery"
	"github.com/a-h/templ"

	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// nights is the size of the shared database. Its last run is night-003.
var nights = storetest.Size{Runs: 3, Models: 2, Policies: 2, Tools: 3, Cases: 30, Repeat: 2}

var sharedStore = sync.OnceValues(func() (*store.Store, error) {
	st, err := store.OpenMemory()
	if err != nil {
		return nil, err
	}
	return st, storetest.Fill(context.Background(), st, nights)
})

// filled is a database of scripted runs. Tests share it, and must not write to it.
func filled(t testing.TB) *store.Store {
	t.Helper()
	st, err := sharedStore()
	must(t, err)
	return st
}

func emptyStore(t testing.TB) *store.Store {
	t.Helper()
	st, err := store.OpenMemory()
	must(t, err)
	t.Cleanup(func() { st.Close() })
	return st
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve starts a dashboard on loopback, and returns its address.
func serve(t testing.TB, st *store.Store) string {
	server := httptest.NewServer(New(Options{Store: st}))
	t.Cleanup(server.Close)
	return server.URL
}

// visitor sends requests to a dashboard with no network between.
type visitor struct {
	t    testing.TB
	site http.Handler
}

func visit(t testing.TB, st *store.Store) visitor { return visitor{t, New(Options{Store: st})} }

func (v visitor) send(method, address string, body io.Reader, headers ...string) *httptest.ResponseRecorder {
	request := httptest.NewRequest(method, "http://localhost"+address, body)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response := httptest.NewRecorder()
	v.site.ServeHTTP(response, request)
	return response
}

func (v visitor) get(address string) *httptest.ResponseRecorder {
	v.t.Helper()
	response := v.send(http.MethodGet, address, nil)
	if response.Code != http.StatusOK {
		v.t.Fatalf("GET %s: %d %.3000s", address, response.Code, response.Body)
	}
	return response
}

func (v visitor) page(address string) *goquery.Document {
	v.t.Helper()
	page, err := goquery.NewDocumentFromReader(v.get(address).Body)
	must(v.t, err)
	return page
}

func (v visitor) json(address string, into any) {
	v.t.Helper()
	must(v.t, json.Unmarshal(v.get(address).Body.Bytes(), into))
}

// follow opens the first link that matches.
func (v visitor) follow(page *goquery.Document, selector string) *goquery.Document {
	v.t.Helper()
	address, found := page.Find(selector).First().Attr("href")
	if !found {
		v.t.Fatalf("no link %s", selector)
	}
	address, _, _ = strings.Cut(address, "#")
	return v.page(address)
}

func draw(t testing.TB, component templ.Component) *goquery.Document {
	t.Helper()
	var html strings.Builder
	must(t, component.Render(t.Context(), &html))
	page, err := goquery.NewDocumentFromReader(strings.NewReader(html.String()))
	must(t, err)
	return page
}

func textOf(selection *goquery.Selection) string {
	return strings.Join(strings.Fields(selection.Text()), " ")
}

// wantText checks that what each selector finds holds the text that follows it.
func wantText(t *testing.T, page *goquery.Document, pairs ...string) {
	t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		found := page.Find(pairs[i])
		if got := textOf(found); found.Length() == 0 || !strings.Contains(got, pairs[i+1]) {
			t.Errorf("%s (%d found) reads %.400q, want %q in it", pairs[i], found.Length(), got, pairs[i+1])
		}
	}
}
