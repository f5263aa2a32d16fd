package tune

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

const (
	refundTool = `{"name": "refund", "description": "Refund an order", "parameters": {"type": "object", "required": ["amount"],
  "properties": {"amount": {"type": "integer", "description": "The amount"}, "notify": {"type": "boolean"}}}}`
	refundYAML = `# Our shop.
system: You refund orders.
tools:
  - name: refund
    parameters:
      type: object
      required: [amount]
      properties:
        amount: {type: integer, description: The amount} # see billing
        notify:
          type: boolean
`
)

// refundCases ask for 1 to count dollars. Members are added to each.
func refundCases(count int, members string) string {
	var lines strings.Builder
	for dollars := 1; dollars <= count; dollars++ {
		fmt.Fprintf(&lines, `{"id": "c%d", %s"messages": [{"role": "user", "content": "Refund $%[1]d"}], "expect": {"calls": [{"name": "refund", "arguments": {"amount": %[1]d00}}]}}`+"\n", dollars, members)
	}
	return lines.String()
}

func dollarsOf(request chat.Request) (dollars int) {
	for _, message := range request.Messages {
		_, _ = fmt.Sscanf(message.Content, "Refund $%d", &dollars)
	}
	return dollars
}

func refund(format string, args ...any) chat.Reply {
	return chat.Reply{Calls: []chat.Call{{Name: "refund", Arguments: fmt.Sprintf(format, args...)}}}
}

func hasRead(request chat.Request, words string) bool {
	return strings.Contains(jsonval.Encode([]any{request.Tools, request.Messages[0].Content}), words)
}

// twoFaults sends dollars until it reads of cents, and adds notify until it is told not to.
func twoFaults(request chat.Request) chat.Reply {
	amount, notify := dollarsOf(request), `, "notify": true`
	if hasRead(request, "cents") {
		amount *= 100
	}
	if hasRead(request, "Leave this out") {
		notify = ""
	}
	return refund(`{"amount": %d%s}`, amount, notify)
}

// setUp moves to a new folder with these names and texts, and serves a scripted model.
func setUp(t *testing.T, model func(chat.Request) chat.Reply, files ...string) (Request, *backendtest.Server) {
	t.Helper()
	t.Chdir(t.TempDir())
	for i := 0; i < len(files); i += 2 {
		if err := errors.Join(os.MkdirAll(filepath.Dir(files[i]), 0o700), os.WriteFile(files[i], []byte(files[i+1]), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	server := backendtest.NewServer(func(r backendtest.Request) backendtest.Response { return backendtest.Response{Reply: model(r.Request)} })
	t.Cleanup(server.Close)
	request := Request{
		Suite: "shop", Model: "small", Policy: "none", Out: "tuned", Seed: 1, Budget: time.Hour,
		ConfigPath: config.DefaultPath, Database: "runs.db", Progress: func(string) {},
	}
	request.Connection.BaseURL = server.URL
	return request, server
}

func mustProve(t *testing.T, request Request) *Result {
	t.Helper()
	result, err := Run(t.Context(), request)
	if err != nil {
		t.Fatal(err)
	}
	if !result.Proved || result.Before.K != 0 || result.After.K != result.After.N {
		t.Fatalf("%s %+v", result.Headline(), result.Edits)
	}
	return result
}

func read(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func applyDiff(t *testing.T, result *Result) {
	t.Helper()
	if output, err := exec.Command("git", "apply", result.Diff).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s\n%s", err, output, read(t, result.Diff))
	}
}

func TestTwoFaultsOfOneCallAreMendedAndProved(t *testing.T) {
	request, server := setUp(t, twoFaults, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(24, ""))
	result := mustProve(t, request)
	if len(result.Edits) != 2 || result.Edits[0].Misses[0].Field != "amount" || result.After.N != 12 || result.ModelCalls != len(server.Requests()) {
		t.Errorf("%d requests: %+v", len(server.Requests()), result)
	}
	if read(t, "shop/suite.yaml") != refundYAML {
		t.Error("the user's file was touched")
	}
	applyDiff(t, result)
	for _, path := range []string{"shop/suite.yaml", "tuned/shop/suite.yaml"} {
		if text := read(t, path); !strings.Contains(text, "The amount. In cents: multiply by 100") || !strings.Contains(text, "} # see billing") ||
			!strings.Contains(text, "          description: Leave this out unless the user asks for it.\n") {
			t.Errorf("%s is:\n%s", path, text)
		}
	}

	// Until the proof, no request is about an unseen case.
	unseen := result.UnseenCases
	for i, sent := range server.Requests() {
		if isUnseen := strings.Contains(strings.Join(unseen, " ")+" ", fmt.Sprintf("c%d ", dollarsOf(sent.Request))); isUnseen != (i >= result.ModelCalls-2*len(unseen)) {
			t.Fatalf("request %d of %d is about $%d", i, result.ModelCalls, dollarsOf(sent.Request))
		}
	}

	st, err := store.Open(request.Database)
	if err != nil {
		t.Fatal(err)
	}
	defer st.Close()
	if run, err := st.FindRun(t.Context(), "tune-after"); err != nil || run.ID != result.AfterRun || run.Status != record.Complete || !run.Proved || len(run.Edits) != 2 {
		t.Errorf("%+v, %v", run, err)
	}
}

func mustLoad(t *testing.T, ref string) map[string]*dataset.Case {
	t.Helper()
	suite, err := dataset.Open(ref)
	if err != nil {
		t.Fatal(err)
	}
	v, err := newVariant(suite)
	if err != nil {
		t.Fatal(err)
	}
	return v.cases
}

func TestEditsReachToolsAndPromptsWhereverTheyAreWritten(t *testing.T) {
	// This model also makes no call until its system prompt says to.
	reluctant := func(request chat.Request) chat.Reply {
		if !hasRead(request, "call the tool at once") {
			return chat.Reply{Content: "Done."}
		}
		return twoFaults(request)
	}
	inline := `"tools": [` + strings.ReplaceAll(refundTool, "\n", "") + `], `
	for name, files := range map[string][]string{
		"my shop": {
			"my shop/suite.yaml", "tools_file: ../api/tools.json\r\n", "my shop/cases.jsonl", refundCases(20, ""),
			"api/tools.json", "\ufeff[{\"type\": \"function\", \"function\": " + strings.ReplaceAll(refundTool, "\n", "\r\n") + "}]",
		},
		"shared": {
			"shared/suite.yaml", "tools:\n- {name: other, parameters: &same {type: object, properties: {amount: {type: integer}, notify: {type: boolean}}}}\n" +
				"- {name: refund, parameters: *same}\n", "shared/cases.jsonl", refundCases(20, ""),
		},
		"shop.jsonl": {"shop.jsonl", refundCases(20, inline)},
	} {
		t.Run(name, func(t *testing.T) {
			request, _ := setUp(t, reluctant, files...)
			request.Suite = name
			applyDiff(t, mustProve(t, request))
			settings, err := config.Load("tuned/toolmend.yaml")
			if err != nil {
				t.Fatal(err)
			}
			patched, written := mustLoad(t, name)["c1"], mustLoad(t, settings.Defaults.Suites[0])["c1"]
			if patched.Suite != written.Suite || patched.Hash() != written.Hash() || patched.Tools.Hash() != written.Tools.Hash() {
				t.Errorf("the patched suite is not the written one:\n%s\n%s", patched.Body(), written.Body())
			}
		})
	}
}

func TestAnMCPServersToolsAreDescribedInTheSuite(t *testing.T) {
	request, _ := setUp(t, twoFaults, "shop/suite.yaml", "mcp:\n  command: server\n", "shop/mcp-tools.json", refundTool, "shop/cases.jsonl", refundCases(1, ""))
	suite, err := dataset.Open("shop")
	if err != nil {
		t.Fatal(err)
	}
	tuning := &tuner{Request: request}
	tuning.original, err = newVariant(suite)
	if tuning.original.policy, _ = config.Preset("none"); err == nil {
		tuning.tuned, err = tuning.original.with(record.Edit{Kind: record.EditDescription, Tool: "refund", Field: "amount", Before: "The amount", After: "In cents"})
	}
	if err == nil {
		err = tuning.writeSuite()
	}
	want := "mcp:\n  dir: " + suite.MCP.Dir + "\n  command: server\ndescriptions:\n  refund.amount: In cents\n"
	if err != nil || read(t, "tuned/shop/suite.yaml") != want || read(t, "tuned/shop/mcp-tools.json") != refundTool {
		t.Errorf("%v:\n%s", err, read(t, "tuned/shop/suite.yaml"))
	}
}

func TestThePolicyIsEditedUnlessItIsFixed(t *testing.T) {
	quotes := func(request chat.Request) chat.Reply { return refund(`{"amount": "%d00"}`, dollarsOf(request)) }
	request, _ := setUp(t, quotes, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(20, ""))
	if result, err := Run(t.Context(), request); err != nil || result.Proved || len(result.Edits) > 0 || result.Tried == 0 {
		t.Errorf("%+v, %v", result, err)
	}
	request.Policy = ""
	applyDiff(t, mustProve(t, request))
	if got := read(t, "toolmend.yaml"); got != "policies:\n  feedback:\n    repair: true\n" {
		t.Errorf("toolmend.yaml is %q", got)
	}
}

func TestAProposerAddsEdits(t *testing.T) {
	request, _ := setUp(t, func(request chat.Request) chat.Reply {
		switch {
		case request.Format != nil:
			return chat.Reply{Content: "```json\n" + `{"edits": [{"tool": "refund", "field": "nope", "text": "x"}, {"tool": "refund", "field": "amount", "text": "In minor units"}]}` + "\n```"}
		case hasRead(request, "minor units"):
			return refund(`{"amount": %d00}`, dollarsOf(request))
		default:
			return refund(`{"amount": 7}`)
		}
	}, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(20, ""))
	request.Proposer = "large"
	if edits := mustProve(t, request).Edits; len(edits) != 1 || edits[0].After != "In minor units" || !strings.Contains(edits[0].Why, "suggested by large") {
		t.Errorf("%+v", edits)
	}
}

func TestAModelThatOnlyImitatesGetsASetOfExamples(t *testing.T) {
	imitates := func(request chat.Request) chat.Reply {
		if strings.Count(request.Messages[0].Content, "\nAssistant: <tool_call>\n{\"name\": \"refund\", \"arguments\": {\"amount\": ") < 4 {
			return chat.Reply{Content: "Done."}
		}
		return refund(`{"amount": %d00}`, dollarsOf(request))
	}
	request, _ := setUp(t, imitates, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(24, ""))
	result := mustProve(t, request)
	for _, id := range result.UnseenCases {
		if strings.Contains(result.Edits[0].After, "Refund $"+id[1:]+"\n") {
			t.Errorf("the unseen case %s is quoted", id)
		}
	}
	applyDiff(t, result)
	if text := read(t, "shop/suite.yaml"); !strings.Contains(text, "  You refund orders.\n  <examples>\n  User: Refund $") {
		t.Errorf("suite.yaml is:\n%s", text)
	}
}

func TestAFinalWeighsWhatIsFixedAgainstWhatBreaks(t *testing.T) {
	for s, want := range map[standing]bool{
		{helped: 2, change: 0.2, missesPerTried: 1}:                      true,
		{helped: 1, fixed: 1, change: 0.8, missesPerTried: 4}:            false,
		{helped: 3, fixed: 3, broken: 2, change: 2.4, missesPerTried: 1}: false,
		{helped: 3, fixed: 3, broken: 2, change: 2.4, missesPerTried: 2}: true,
		{helped: 3, fixed: 1, broken: 1, change: 1, missesPerTried: 4}:   false,
	} {
		if s.wins() != want {
			t.Errorf("%+v: wins is %t", s, !want)
		}
	}
}

func TestAnInterruptedTuningAsksNothingTwice(t *testing.T) {
	request, server := setUp(t, twoFaults, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(20, ""))
	ctx, cancel := context.WithCancel(t.Context())
	interrupted := request
	interrupted.Progress = func(text string) {
		if strings.Contains(text, "final") {
			cancel()
		}
	}
	if _, err := Run(ctx, interrupted); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	if result := mustProve(t, request); result.ModelCalls != len(server.Requests()) {
		t.Errorf("%d requests for %d model calls", len(server.Requests()), result.ModelCalls)
	}
}

// mendsOnly is right on every case but some, and on those too once it has read of cents.
func mendsOnly(ids ...string) func(chat.Request) chat.Reply {
	return func(request chat.Request) chat.Reply {
		if dollars := dollarsOf(request); slices.Contains(ids, fmt.Sprint("c", dollars)) && !hasRead(request, "cents") {
			return refund(`{"amount": %d}`, dollars)
		}
		return refund(`{"amount": %d00}`, dollarsOf(request))
	}
}

func TestOneFlipKeepsNoEditAndAnEditWithNoGainIsAdvisedAgainst(t *testing.T) {
	// These are search cases, and the edit quotes the first.
	missed := []string{"c9", "c13", "c21"}
	for count, want := range map[int]string{2: "no edit helped", 3: "Do not apply these edits."} {
		request, _ := setUp(t, mendsOnly(missed[:count]...), "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(24, ""))
		if result, err := Run(t.Context(), request); err != nil {
			t.Fatal(err)
		} else if !strings.Contains(result.Headline(), want) {
			t.Errorf("with %d misses: %s", count, result.Headline())
		}
	}
}

func TestRefusalsCostNoModelTime(t *testing.T) {
	repeated := strings.ReplaceAll(refundCases(12, ""), `"c`+"1", `"again1`)
	request, server := setUp(t, twoFaults, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(20, ""),
		"few/suite.yaml", refundYAML, "few/cases.jsonl", refundCases(1, "")+repeated, "used/notes.txt", "", replyLogName, "")
	for _, test := range [][3]string{{"few", "tuned", "needs 8 more cases"}, {"shop", "used", "is not empty"}, {"shop", ".", "would replace"}} {
		request.Suite, request.Out = test[0], test[1]
		if _, err := Run(t.Context(), request); !strings.Contains(fmt.Sprint(err), test[2]) || len(server.Requests()) > 0 {
			t.Errorf("got %v after %d requests, want %s", err, len(server.Requests()), test[2])
		}
	}
}

// coin is right on half of all requests, and any change to a request tosses it again.
type coin struct{}

func (coin) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	hash := fnv.New64a()
	hash.Write([]byte(jsonval.Encode(request)))
	return refund(`{"amount": %d}`, dollarsOf(request)*(1+99*rand.New(rand.NewPCG(hash.Sum64(), 0)).IntN(2))), nil
}

func TestNoiseIsProvedInAtMostOneRunInTwenty(t *testing.T) {
	const runs = 60
	request, _ := setUp(t, twoFaults, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(40, ""))
	edited, proved := 0, 0
	for request.Seed = range runs {
		request.Out = t.TempDir()
		tuning := &tuner{Request: request}
		search, unseen, err := tuning.prepare(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		tuning.job.Models[request.Model] = coin{}
		if err := errors.Join(tuning.search(t.Context(), search, unseen), tuning.prove(t.Context())); err != nil {
			t.Fatal(err)
		}
		tuning.replies.close()
		if len(tuning.result.Edits) > 0 {
			edited++
		}
		if tuning.result.Proved {
			proved++
		}
	}
	// The search is fooled often, so it is the proof that holds the line.
	if t.Logf("of %d runs, %d kept edits and %d proved them", runs, edited, proved); proved > runs/20 || edited < runs/4 {
		t.Fail()
	}
}

func TestTheTimeBudgetIsUsedAndHolds(t *testing.T) {
	request, _ := setUp(t, twoFaults, "shop/suite.yaml", refundYAML, "shop/cases.jsonl", refundCases(200, ""))
	request.Budget = 500 * time.Second
	tuning := &tuner{Request: request}
	search, unseen, err := tuning.prepare(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer tuning.replies.close()
	tuning.job.Models[request.Model] = modelFunc(func(request chat.Request) chat.Reply {
		tuning.replies.spent += time.Second
		// The first pass has time for 76 cases, and finds no miss in them.
		if dollars := dollarsOf(request); slices.Contains(search[:76], fmt.Sprint("c", dollars)) {
			return refund(`{"amount": %d00}`, dollars)
		}
		return twoFaults(request)
	})
	err = errors.Join(tuning.search(t.Context(), search, unseen), tuning.prove(t.Context()))
	if spent := tuning.replies.spent; err != nil || spent > request.Budget+2*heatCases*time.Second || !tuning.result.Proved {
		t.Errorf("%v after %s: %+v", err, spent, tuning.result)
	}
}

type modelFunc func(chat.Request) chat.Reply

func (f modelFunc) Chat(_ context.Context, request chat.Request) (chat.Reply, error) {
	return f(request), nil
}
