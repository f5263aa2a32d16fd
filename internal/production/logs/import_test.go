package logs

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
	"toolmend/internal/loop/repair"
	"toolmend/internal/production/capture"
)

const bad, good = `{"minutes":"half"}`, `{"minutes":30}`

func TestStepsAreTheSameInAnyOrder(t *testing.T) {
	lines := slices.Concat(
		exchanges(courtSchema, "a", "Book", good, "Done."),
		exchanges(courtSchema, "b", "Book", bad, bad, good, good, "Done."),
		exchanges(courtSchema, "c", "Book", bad, "How many minutes do you want?"),
		exchanges(courtSchema, "d", "Book", bad, "Sorry, that did not work."),
		exchanges(courtSchema, "e", "Book", bad, `{"minutes":`),
	)
	want := map[loop.Outcome]int{loop.Valid: 2, loop.Healed: 1, loop.Asked: 1, loop.Dropped: 1, loop.Fallback: 1}
	for seed := range uint64(50) {
		got := importText(t, strings.Join(lines, ""), ImportOptions{})
		if !maps.Equal(got.Steps, want) || got.Failed != 6 || len(got.cases) != 6 {
			t.Fatalf("order %d: steps %v, %d failed, %d cases", seed, got.Steps, got.Failed, len(got.cases))
		}
		rand.New(rand.NewPCG(seed, 0)).Shuffle(len(lines), func(i, j int) { lines[i], lines[j] = lines[j], lines[i] })
	}
}

func TestRetriesAreFoundWithoutCallIDs(t *testing.T) {
	// One conversation's failure must not take the closing answer of the other, which has the same prompt.
	log := conversation("a", "Book", bad) + conversation("b", "Book", good, "Done.") + conversation("c", "Other", bad, good)
	for _, id := range []string{"", "call_1"} {
		got := importText(t, regexp.MustCompile(`call_\w+`).ReplaceAllString(log, id), ImportOptions{})
		if want := (map[loop.Outcome]int{loop.Valid: 1, loop.Healed: 1, capture.NoRetrySeen: 1}); !maps.Equal(got.Steps, want) {
			t.Errorf("with the id %q: steps = %v", id, got.Steps)
		}
	}
}

func TestCapCountsWhatIsThere(t *testing.T) {
	var log strings.Builder
	for i := range 5 {
		log.WriteString(conversation(fmt.Sprint(i), "Book", bad))
	}
	log.WriteString(conversation("rare", "Book", `{}`))
	first := importText(t, log.String(), ImportOptions{MaxPerGroup: 2})
	if want := []GroupCount{{"book: minutes type", 5, 2}, {"book: minutes missing", 1, 1}}; !slices.Equal(first.Groups, want) || first.Cases.OverCap != 3 {
		t.Fatalf("groups = %v, cases = %+v", first.Groups, first.Cases)
	}
	again := NewImporter(ImportOptions{MaxPerGroup: 3})
	for _, c := range first.cases {
		again.Has(c)
	}
	for range again.Cases(new(Reader).Read(strings.NewReader(log.String()), "renamed")) {
		continue
	}
	if got, want := again.Summary().Cases, (CaseCounts{Found: 6, Added: 1, Existing: 3, OverCap: 2}); got != want {
		t.Errorf("cases = %+v, want %+v", got, want)
	}
}

func TestRedactionKeepsIssuesAndOneStandIn(t *testing.T) {
	for _, arguments := range []string{
		`{"email":"ada.l@club.example","minutes":"half"}`, `{"email":"ada.l\u0040club.example","minutes":30,}`,
		`{"email":"ada.l@club"}`, `{"email":"Ada.L@club..example","minutes":30}`, `{"ada.l@club.example":1}`,
	} {
		log := conversation("a", "For ada.l@club.example", arguments, `{"email":"ada.l@club.example","minutes":30}`)
		plain, got := importText(t, log, ImportOptions{}), importText(t, log, redacting())
		if len(got.cases) != 1 {
			t.Fatalf("%s: %v", arguments, got.warnings)
		}
		c := got.cases[0]
		local, _, _ := strings.Cut(strings.TrimPrefix(c.Messages[0].Content, "For "), "@")
		text := strings.ToLower(jsonval.Encode(c))
		if strings.Contains(text, "ada.l") || strings.Contains(text, "club") || strings.Count(text, local)-strings.Count(strings.ToLower(c.Note), local) != 3 {
			t.Errorf("%s gave %s", arguments, text)
		}
		if _, reply := c.Split(); capture.Group(repair.Judge(c.Tools, *reply, false)) != plain.cases[0].Origin.Group || c.ID != plain.cases[0].ID {
			t.Errorf("%s changed its issues or its id: %s", arguments, text)
		}
	}
}

func TestCaseIsHeldBackWhereRedactionChangesItsIssues(t *testing.T) {
	const schema = `{"type":"object","properties":{"email":{"type":"string","pattern":"@club\\.example$"},"minutes":{"type":"integer"}}}`
	got := importText(t, exchanges(schema, "a", "Book", `{"email":"ada@club.example","minutes":"half"}`)[0], redacting())
	if got.Cases.HeldBack != 1 || len(got.warnings) != 1 || !strings.HasPrefix(got.warnings[0], "log:1: held back: redaction would change") {
		t.Errorf("cases = %+v, warnings = %q", got.Cases, got.warnings)
	}
	got = importText(t, strings.Join(exchanges(schema, "a", "Book", bad, `{"email":"ada@club.example"}`), ""), redacting())
	if len(got.cases) != 1 || got.cases[0].Expect != nil {
		t.Errorf("a correction that fails once it is redacted was offered: %s", jsonval.Encode(got.cases))
	}
}

func TestDataInSchemasIsRedactedToo(t *testing.T) {
	const schema = `{"type":"object","properties":{"email":{"enum":["ada@club.example","bo@club.example"]},"minutes":{"type":"integer"}}}`
	got := importText(t, exchanges(schema, "a", "Book", `{"email":"bo@club.example","minutes":"half"}`)[0], redacting())
	if text := jsonval.Encode(got.cases); len(got.cases) != 1 || strings.Contains(text, "club") {
		t.Errorf("cases = %s, warnings = %q", text, got.warnings)
	}
}

func TestRecordsAreJudgedInTheirOrderUpToAnError(t *testing.T) {
	const count = 3*maxBatches*batchRecords + 1
	stop := errors.New("stop")
	records := func(yield func(Record, error) bool) {
		reader := new(Reader)
		for i := range count {
			for record := range reader.Read(strings.NewReader(exchanges(courtSchema, fmt.Sprint(i), "Book", bad)[0]), fmt.Sprint(i)) {
				yield(record, nil)
			}
		}
		yield(Record{}, stop)
	}
	seen := 0
	for record, err := range NewImporter(ImportOptions{}).judged(records) {
		if seen == count && !errors.Is(err, stop) || seen < count && (err != nil || record.Ref != fmt.Sprint(seen, ":1") || !record.Turns[0].Failed()) {
			t.Fatalf("record %d is %q, with the error %v", seen, record.Ref, err)
		}
		seen++
	}
	if seen != count+1 {
		t.Errorf("%d records and errors came out, not %d", seen, count+1)
	}
}

func TestFailuresThatWaitInVainStayWithinTheirMemory(t *testing.T) {
	heap := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	for name, schema := range map[string]func(int) string{
		"the same tools": func(int) string { return courtSchema },
		"other tools":    func(i int) string { return strings.Replace(courtSchema, "email", fmt.Sprint("email", i), 1) },
	} {
		importer, reader := NewImporter(ImportOptions{}), new(Reader)
		before := heap()
		for i := range 400 {
			for record := range reader.Read(strings.NewReader(exchanges(schema(i), fmt.Sprint(i), "Book", bad)[0]), "log") {
				record.Turns[0].Judge(nil, nil)
				importer.add(record.Turns[0], nil)
			}
		}
		if used := heap() - before; importer.waiting.order.Len() != 400 || used > importer.waiting.bytes*2 {
			t.Errorf("%s: %d wait, and take %d bytes, of which %d count towards the limit", name, importer.waiting.order.Len(), used, importer.waiting.bytes)
		}
	}
}

func TestDoubtsAreFoundBeforeRedactionAndByTheRecordsClock(t *testing.T) {
	const schema = `{"type":"object","properties":{"email":{"type":"string","format":"email"},"day":{"type":"string","format":"date"}}}`
	// At this time it is 5 May already in Tokyo.
	logOf := func(arguments string) string {
		return strings.Replace(exchanges(schema, "a", "Book tomorrow for ada.l@club.example", arguments)[0], "{", `{"timestamp":"2026-05-04T20:00:00Z",`, 1)
	}
	tokyo, _ := time.LoadLocation("Asia/Tokyo")
	for _, test := range []struct {
		arguments string
		zone      *time.Location
		group     string
	}{
		{`{"email":"ada.l@club.example","day":"2026-05-06"}`, tokyo, ""},
		{`{"email":"ada.l@club.example","day":"2026-05-05"}`, tokyo, "book: day contradicted"},
		{`{"email":"ada.l@club.example","day":"2026-05-09"}`, nil, ""},
		{`{"email":"bo.k@club.example","day":"2026-05-06"}`, tokyo, "book: email "},
	} {
		options := redacting()
		options.Zone, options.AsPrompt = test.zone, true
		got := importText(t, logOf(test.arguments), options)
		if doubted := test.group != ""; got.InvalidCalls != 0 || (got.DoubtedCalls == 1) != doubted || len(got.cases) != got.DoubtedCalls {
			t.Fatalf("%s in %v: got %+v", test.arguments, test.zone, got.Summary)
		}
		for _, c := range got.cases {
			if text := jsonval.Encode(c); c.IsReplay() || c.TimeZone != "Asia/Tokyo" || c.Note == "" || !strings.HasPrefix(c.Origin.Group, test.group) || strings.Contains(text, "club") {
				t.Errorf("%s gave %s", test.arguments, text)
			}
		}
	}
}
