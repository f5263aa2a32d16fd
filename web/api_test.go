package web

import (
	"bytes"
	"compress/gzip"
	"encoding/csv"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os/exec"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/labstack/echo/v4"

	"toolmend/internal/metrics"
	"toolmend/internal/record"
	"toolmend/internal/report"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// reported is the results of `eval report --format json`, ranked.
func reported(t testing.TB, st *store.Store, ref string, kind record.CaseKind) []metrics.Result {
	t.Helper()
	run, err := st.FindRun(t.Context(), ref)
	must(t, err)
	var out bytes.Buffer
	must(t, report.Write(t.Context(), &out, "json", report.Input{Store: st, Run: run, Kind: kind}))
	var body struct{ Results []metrics.Result }
	must(t, json.Unmarshal(out.Bytes(), &body))
	return metrics.Rank(body.Results)
}

func (v visitor) csv(address string) [][]string {
	v.t.Helper()
	rows, err := csv.NewReader(v.get(address).Body).ReadAll()
	must(v.t, err)
	return rows
}

func TestTheAPIGivesTheReportsFigures(t *testing.T) {
	v := visit(t, filled(t))
	for _, kind := range []record.CaseKind{record.AllCases, record.PromptCases, record.ReplayCases} {
		want := reported(t, filled(t), "night-002", kind)
		var got struct{ Results []metrics.Result }
		v.json("/api/v1/results?run=night-002&cases="+string(kind), &got)
		if len(want) != 4 || !reflect.DeepEqual(got.Results, want) {
			t.Errorf("%q cases: the results differ from the report's", kind)
		}
		rows := v.csv("/api/v1/results.csv?run=night-002&cases=" + string(kind))
		for i, result := range want {
			cell := func(name string) string { return rows[i+1][slices.Index(rows[0], name)] }
			if cell("right_k") != strconv.Itoa(result.Right.K) || (cell("first_attempt_validity") == "") != (result.Validity == nil) {
				t.Errorf("%q cases: the row of %s is %q", kind, result.Model, rows[i+1])
			}
		}
	}
}

func TestTheCSVOfTrialsHasEveryPage(t *testing.T) {
	if rows := visit(t, filled(t)).csv("/api/v1/trials.csv?run=all"); len(rows) != 1+720 {
		t.Errorf("%d rows, want a heading and 720", len(rows))
	}
}

func TestPushingARun(t *testing.T) {
	export := func(st *store.Store) []byte {
		var bundle bytes.Buffer
		must(t, st.Export(t.Context(), "night-001", &bundle))
		return bundle.Bytes()
	}
	whole := export(filled(t))
	other := emptyStore(t)
	must(t, storetest.Fill(t.Context(), other, storetest.Size{Cases: 2}))

	st := emptyStore(t)
	v := visit(t, st)
	for _, push := range []struct {
		body   []byte
		status int
		want   string
	}{
		{[]byte("no bundle"), http.StatusBadRequest, "not a valid bundle"},
		{whole[:len(whole)/2], http.StatusBadRequest, "not a valid bundle"},
		{whole, http.StatusOK, `"status":"complete","added":240,"skipped":0`},
		{whole, http.StatusOK, `"added":0,"skipped":240`},
		{export(other), http.StatusConflict, "differs from the stored run"},
	} {
		if got := v.send(http.MethodPost, "/api/v1/runs", bytes.NewReader(push.body)); got.Code != push.status || !strings.Contains(got.Body.String(), push.want) {
			t.Errorf("got %d %s, want %d and %q", got.Code, got.Body, push.status, push.want)
		}
	}
	if !reflect.DeepEqual(reported(t, st, "night-001", record.AllCases), reported(t, filled(t), "night-001", record.AllCases)) {
		t.Error("the pushed run has other figures")
	}

	request := httptest.NewRequest(http.MethodPost, "http://localhost/api/v1/runs", nil)
	request.ContentLength = maxBundle + 1
	response := httptest.NewRecorder()
	if v.site.ServeHTTP(response, request); response.Code != http.StatusRequestEntityTooLarge {
		t.Errorf("a bundle over the limit: %d", response.Code)
	}
}

func TestOnlyUploadsMayBeLarge(t *testing.T) {
	e := echo.New()
	e.HTTPErrorHandler = (&site{}).fail
	e.Use(limit)
	read := func(c echo.Context) error {
		_, err := io.Copy(io.Discard, c.Request().Body)
		return err
	}
	e.POST("/api/form", read)
	e.POST("/api/upload", read, upload(2*maxBody))
	for _, test := range []struct {
		path         string
		size, status int
	}{{"/api/form", maxBody, 200}, {"/api/form", maxBody + 1, 413}, {"/api/upload", 2 * maxBody, 200}, {"/api/upload", 2*maxBody + 1, 413}} {
		// The wrapper hides the length, as a chunked request does.
		body := io.NopCloser(bytes.NewReader(make([]byte, test.size)))
		if got := (visitor{t, e}).send(http.MethodPost, test.path, body); got.Code != test.status {
			t.Errorf("%d bytes to %s: %d, want %d", test.size, test.path, got.Code, test.status)
		}
	}
}

func TestAssetsAreCompressedAndKept(t *testing.T) {
	got := visit(t, filled(t)).send(http.MethodGet, script.path, nil, "Accept-Encoding", "gzip")
	unzipped, err := gzip.NewReader(got.Body)
	must(t, err)
	content, err := io.ReadAll(unzipped)
	must(t, err)
	if !bytes.Equal(content, script.content) || !strings.Contains(got.Header().Get("Cache-Control"), "immutable") {
		t.Errorf("%d bytes, with %v", len(content), got.Header())
	}
}

func TestAShellReadsTheWordsBack(t *testing.T) {
	shell, err := exec.LookPath("sh")
	if err != nil {
		t.Skip("there is no POSIX shell")
	}
	words := []string{awkward, "", "a b", "$HOME", "*", "~", `\`, "line\nbreak", "hf.co/x/y:Q4_K_M", "注文"}
	out, err := exec.Command(shell, "-c", shellLine(append([]string{"printf", "%s|"}, words...)...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(out) != want {
		t.Errorf("got %q (%v), want %q", out, err, want)
	}
}
