package inbox

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/metrics"
	"toolmend/internal/production/capture"
	"toolmend/internal/store"
)

const (
	tools = `[{"type":"function","function":{"name":"book","parameters":{"type":"object","required":["minutes"],"properties":{` +
		`"email":{"type":"string"},"staff":{"type":"string","pattern":"@club\\.example$"},"minutes":{"type":"integer"},"notes":{"type":"object"}}}}}]`
	bad  = `{"email":"ada.l@club.example","minutes":"half"}`
	good = `{"email":"ada.l@club.example","minutes":30}`
)

// exchanges are the request and response of each reply of one conversation.
func exchanges(id string, replies ...string) []capture.Exchange {
	history := `{"role":"user","content":"Book 30 minutes for ada.l@club.example, +44 20 7946 0958"}`
	var list []capture.Exchange
	for i, reply := range replies {
		message := `{"role":"assistant","content":` + jsonval.Encode(reply) + `}`
		if strings.HasPrefix(reply, "{") {
			message = fmt.Sprintf(`{"role":"assistant","tool_calls":[{"id":"call_%s_%04d","function":{"name":"book","arguments":%s}}]}`, id, i, jsonval.Encode(reply))
		}
		list = append(list, capture.Exchange{
			Request:  fmt.Appendf(nil, `{"model":"m","messages":[%s],"tools":%s}`, history, tools),
			Response: fmt.Appendf(nil, `{"id":"%s-%d","choices":[{"message":%s}]}`, id, i, message),
		})
		history += "," + message + `,{"role":"tool","content":"noted"}`
	}
	return list
}

func open(t testing.TB, path string, options Options) *Inbox {
	t.Helper()
	st, err := store.Open(path)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { st.Close() })
	return New(st, options)
}

func fresh(t testing.TB, options Options) *Inbox {
	return open(t, filepath.Join(t.TempDir(), "toolmend.db"), options)
}

func send(t testing.TB, box *Inbox, batch ...capture.Exchange) Receipt {
	t.Helper()
	var log bytes.Buffer
	for _, exchange := range batch {
		fmt.Fprintf(&log, `{"request":%s,"response":%s}`+"\n", exchange.Request, exchange.Response)
	}
	receipt, err := box.Ingest(t.Context(), box.Read(&log, "batch"))
	if err != nil {
		t.Error(err)
	}
	return receipt
}

func rates(t testing.TB, box *Inbox) ModelRates {
	t.Helper()
	models, err := box.Rates(t.Context(), time.Time{})
	if err != nil || len(models) != 1 {
		t.Fatalf("rates = %+v, %v", models, err)
	}
	return models[0]
}

func fractions(r metrics.CallRates) string {
	var parts []string
	for _, rate := range []*metrics.Rate{r.Validity, r.Correction, r.Fallback} {
		if rate == nil {
			parts = append(parts, "-")
		} else {
			parts = append(parts, fmt.Sprintf("%d/%d", rate.K, rate.N))
		}
	}
	return strings.Join(parts, " ")
}

func groups(t testing.TB, box *Inbox) []store.CaptureGroup {
	t.Helper()
	list, err := box.store.CaptureGroups(t.Context(), store.CaptureFilter{})
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func captures(t testing.TB, box *Inbox, group store.CaptureGroup) []*capture.Capture {
	t.Helper()
	rows, err := box.store.GroupCaptures(t.Context(), group, store.CaptureFilter{}, 100)
	var list []*capture.Capture
	for _, row := range rows {
		c, readErr := box.store.Capture(t.Context(), group.ID, row.Key)
		list, err = append(list, c), errors.Join(err, readErr)
	}
	if err != nil {
		t.Fatal(err)
	}
	return list
}

func traffic() []capture.Exchange {
	return slices.Concat(
		exchanges("a", good, "Done."), exchanges("b", bad, `{"minutes":`, good, good, "Done."),
		exchanges("c", bad, "How many minutes do you want?"), exchanges("d", bad, "Sorry."), exchanges("e", `{}`, `{}`),
	)
}

func TestRatesAreTheSameHoweverBatchesArrive(t *testing.T) {
	all := traffic()
	whole := fresh(t, Options{})
	send(t, whole, all...)
	want := rates(t, whole)
	// Six first attempts: a and b's second step pass, b is corrected, e falls back, d is dropped.
	if fractions(want.CallRates) != "2/6 1/4 1/6" || want.Dropped.K != 1 || fractions(want.Fields[0].CallRates) != "5/5 - 0/5" {
		t.Fatalf("rates = %s", jsonval.Encode(want))
	}
	for seed := range uint64(8) {
		box, order := fresh(t, Options{}), slices.Concat(all, all[:5])
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
		var senders sync.WaitGroup
		for part := range slices.Chunk(order, 6) {
			senders.Go(func() {
				for _, exchange := range part {
					send(t, box, exchange)
				}
			})
		}
		senders.Wait()
		if got := rates(t, box); !reflect.DeepEqual(got, want) {
			t.Errorf("order %d: got %s\nwant %s", seed, jsonval.Encode(got), jsonval.Encode(want))
		}
		if got := groups(t, box); len(got) != 2 || got[0].Seen != 3 || got[0].Corrected != 1 || got[1].Seen != 1 {
			t.Errorf("order %d: groups = %+v", seed, got)
		}
	}
}

func TestRetryAndResendAreKnownAfterARestart(t *testing.T) {
	path := filepath.Join(t.TempDir(), "toolmend.db")
	step := exchanges("a", bad, good)
	before := open(t, path, Options{})
	send(t, before, step[0])
	if got := fractions(rates(t, before).CallRates); got != "0/1 - 0/1" || rates(t, before).Outcomes[string(capture.NoRetrySeen)] != 1 {
		t.Errorf("before the retry: %s", got)
	}
	after := open(t, path, Options{})
	if receipt := send(t, after, step...); receipt.Duplicates != 1 || receipt.Valid != 1 {
		t.Errorf("receipt = %+v", receipt)
	}
	if got := fractions(rates(t, after).CallRates); got != "0/1 1/1 0/1" {
		t.Errorf("after the retry: %s", got)
	}
	replay, err := captures(t, after, groups(t, after)[0])[0].Case()
	if err != nil {
		t.Fatal(err)
	}
	arguments, _ := jsonval.Object(string(replay.Expect.Calls[0].Arguments))
	if email := arguments["email"].(string); !strings.Contains(replay.Messages[0].Content, email) {
		t.Errorf("the correction has %s, and the conversation is %q", email, replay.Messages[0].Content)
	}
}

func TestNothingPrivateReachesTheDisk(t *testing.T) {
	for _, noRedact := range []bool{false, true} {
		folder := t.TempDir()
		box := open(t, filepath.Join(folder, "toolmend.db"), Options{NoRedact: noRedact})
		send(t, box, slices.Concat(
			traffic(), exchanges("orphan", bad, good)[1:], exchanges("keys", `{"minutes":1,"notes":{"ada.l@club.example":1}}`),
			exchanges("held", `{"staff":"ada.l@club.example"}`), exchanges("long", `{"minutes":"`+strings.Repeat("ada.l@club.example ", 30)+`"}`),
		)...)
		if err := box.Record(t.Context(), healedStep(t)); err != nil {
			t.Fatal(err)
		}
		var disk []byte
		files, _ := filepath.Glob(filepath.Join(folder, "*"))
		for _, file := range files {
			data, _ := os.ReadFile(file)
			disk = append(disk, data...)
		}
		for _, private := range []string{"ada.l", "946 0958"} {
			if bytes.Contains(disk, []byte(private)) != noRedact {
				t.Errorf("with NoRedact %v, %q on the disk is %v", noRedact, private, !noRedact)
			}
		}
	}
}

func TestHeldBackCaptureCountsByItsOwnIssues(t *testing.T) {
	box := fresh(t, Options{})
	for _, exchange := range exchanges("a", `{"staff":"ada.l@club.example"}`, `{"staff":"ada.l@club.example","minutes":30}`) {
		send(t, box, exchange)
	}
	got, group := rates(t, box), groups(t, box)[0]
	if fractions(got.CallRates) != "0/1 1/1 0/1" || fractions(got.Fields[1].CallRates) != "1/1 - 0/1" || group.Name != "book: minutes missing" {
		t.Errorf("group %q, rates %s", group.Name, jsonval.Encode(got))
	}
	if _, err := captures(t, box, group)[0].Case(); !errors.Is(err, capture.ErrAltered) {
		t.Errorf("err = %v", err)
	}
}

func TestRetentionSparesRareGroupsAndTheRates(t *testing.T) {
	box := fresh(t, Options{Keep: store.Retention{Count: 3}})
	send(t, box, exchanges("rare", `{}`)...)
	for i := range 6 {
		send(t, box, exchanges(fmt.Sprint(i), bad)...)
	}
	got := groups(t, box)
	if len(got) != 2 || got[0].Seen != 6 || len(captures(t, box, got[0])) != 2 || len(captures(t, box, got[1])) != 1 {
		t.Fatalf("groups = %+v", got)
	}
	if receipt := send(t, box, exchanges("0", bad)...); receipt.Duplicates != 1 {
		t.Errorf("a capture that was pruned counted again: %+v", receipt)
	}
	if err := New(box.store, Options{Keep: store.Retention{Age: time.Microsecond}}).Sweep(t.Context()); err != nil {
		t.Fatal(err)
	}
	if left := groups(t, box); len(left) != 0 || rates(t, box).Steps != 7 {
		t.Errorf("after the sweep: groups %+v, %d steps", left, rates(t, box).Steps)
	}
}

func healedStep(t testing.TB) capture.Step {
	t.Helper()
	set, err := new(contract.Cache).Parse([]byte(tools))
	if err != nil {
		t.Fatal(err)
	}
	book := func(arguments string) loop.Attempt {
		return loop.Judge(set, chat.Reply{Calls: []chat.Call{{Name: "book", Arguments: arguments}}})
	}
	step := loop.Follow(nil, []loop.Attempt{book(bad), book(good)})
	step.Attempts[0].Source = loop.FromRecording
	step.Attempts[0].Feedback = []chat.Message{{Role: chat.ToolRole, Content: "you sent ada.l"}}
	return capture.Step{Model: "m", Tools: set, Conversation: []chat.Message{{Role: chat.User, Content: "For ada.l@club.example"}}, Step: step}
}

func TestQueueCountsEveryExchangeAndOutlivesItsStore(t *testing.T) {
	var logged bytes.Buffer
	box := fresh(t, Options{})
	queue := NewQueue(box, slog.New(slog.NewTextHandler(&logged, nil)))
	// Two users who say the same, and get the same answer, are two steps.
	for _, exchange := range slices.Concat(exchanges("a", bad, good, "Done."), exchanges("a", bad, good)) {
		queue.Observe(exchange)
	}
	queue.Observe(capture.Exchange{Request: exchanges("x", "")[0].Request, Response: []byte(`{"error":"invalid character 'x'"}`), Status: 400})
	queue.Record(healedStep(t))
	queue.Close()
	if got := fractions(rates(t, box).CallRates); got != "0/3 3/3 0/3" || logged.Len() > 0 {
		t.Errorf("rates = %s, log = %s", got, &logged)
	}

	queue = NewQueue(box, slog.New(slog.NewTextHandler(&logged, nil)))
	box.store.Close()
	queue.Record(healedStep(t))
	queue.Close()
	if !strings.Contains(logged.String(), "captures could not be stored") {
		t.Errorf("log = %s", &logged)
	}
}

func TestPromoteBesideAnImportOfTheSameReply(t *testing.T) {
	box, folder := fresh(t, Options{}), filepath.Join(t.TempDir(), "my suite")
	send(t, box, exchanges("a", strings.Replace(bad, "{", `{"notes":5,`, 1))...)
	group := groups(t, box)[0]
	replay, _ := captures(t, box, group)[0].Case()
	if _, err := dataset.Append(filepath.Join(folder, PromotedFile), replay); err != nil {
		t.Fatal(err)
	}
	expect, draft := Draft(captures(t, box, group)[0], replay)
	if got := string(draft[0].Arguments); !strings.Contains(got, "email") || !strings.Contains(got, `"minutes":30`) || strings.Contains(got, `"notes":5`) {
		t.Errorf("the draft should keep what passed, follow the user's words and drop the rest: %s", got)
	}
	for _, want := range []error{nil, ErrPinned} {
		suite := ReadSuite(folder)
		pinned, _, err := suite.Pin(replay, expect)
		if err := errors.Join(err, suite.Promote(pinned)); !errors.Is(err, want) {
			t.Fatalf("err = %v, want %v", err, want)
		}
	}
	suite := ReadSuite(folder)
	covers, err := box.Covers(t.Context(), suite, group.Name)
	if err != nil || suite.Fault != nil || len(covers) != 2 || !covers[0].MustPass || covers[1].Status != Ungraded {
		t.Fatalf("covers = %+v, %v, %v", covers, err, suite.Fault)
	}
	if err := ReadSuite(t.TempDir()).Fault; err != nil {
		t.Errorf("an empty folder: %v", err)
	}

	// A correction changes the expectation alone, however the file was saved.
	path := filepath.Join(folder, PromotedFile)
	data, _ := os.ReadFile(path)
	saved := "\ufeff" + strings.ReplaceAll(strings.ReplaceAll(string(data), "\n", "\r\n"), `"tags":`, `"tags": `)
	corrected, _, err := suite.Pin(covers[0].Case, dataset.Expect{NoCall: true})
	if err := errors.Join(err, os.WriteFile(path, []byte(saved), 0o600), suite.Correct(corrected)); err != nil {
		t.Fatal(err)
	}
	if data, _ = os.ReadFile(path); string(data) != strings.Replace(saved, jsonval.Encode(expect), `{"no_call":true}`, 1) || string(data) == saved {
		t.Errorf("the file was\n%s\nand is\n%s", saved, data)
	}
}

func BenchmarkIngest(b *testing.B) {
	for name, replies := range map[string][]string{"valid": {good}, "healed": {bad, good}} {
		b.Run(name, func(b *testing.B) {
			box, n := fresh(b, Options{Keep: store.Retention{Age: time.Hour, Count: 10_000}}), 0
			for b.Loop() {
				var batch []capture.Exchange
				for range 100 {
					n++
					batch = append(batch, exchanges(fmt.Sprint(n), replies...)...)
				}
				send(b, box, batch...)
			}
			b.ReportMetric(float64(n)/b.Elapsed().Seconds(), "steps/s")
		})
	}
}

func TestARetryWithATrimmedHistoryKeepsItsFailuresStandIns(t *testing.T) {
	step := exchanges("a", bad, good)
	step[0].Request = bytes.Replace(step[0].Request, []byte(`[{"role"`), []byte(`[{"role":"system","content":"The owner is bo.k@club.example"},{"role"`), 1)
	for _, order := range [][2]int{{0, 1}, {1, 0}} {
		for _, restart := range []bool{false, true} {
			box := fresh(t, Options{})
			if send(t, box, step[order[0]]); restart {
				box = New(box.store, Options{})
			}
			send(t, box, step[order[1]])
			replay, err := captures(t, box, groups(t, box)[0])[0].Case()
			if err != nil || fractions(rates(t, box).CallRates) != "0/1 1/1 0/1" || restart != (replay.Expect == nil) {
				t.Fatalf("order %v, restart %t: %s, %v", order, restart, jsonval.Encode(replay), err)
			}
			if !restart {
				email := jsonval.Raw(replay.Expect.Calls[0].Arguments).Get("email").Text()
				if strings.Contains(email, "ada") || !strings.Contains(replay.Messages[1].Content, email) {
					t.Errorf("order %v: the correction names %s, and the user said %q", order, email, replay.Messages[1].Content)
				}
			}
		}
	}
}
