package textfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/go-json-experiment/json/jsontext"
	"golang.org/x/text/encoding/unicode"
)

// read lists each record as "line compact-JSON" and each error as its text.
func read(r io.Reader) []string {
	var got []string
	for record, err := range Records(Decode(r), "f") {
		if err != nil {
			got = append(got, err.Error())
			continue
		}
		var compact bytes.Buffer
		if err := json.Compact(&compact, record.JSON); err != nil {
			got = append(got, "BAD RECORD")
		}
		got = append(got, fmt.Sprintf("%d %s", record.Line, &compact))
	}
	return got
}

func checkPrefixes(t *testing.T, got, want []string) {
	t.Helper()
	if !slices.EqualFunc(got, want, strings.HasPrefix) {
		t.Errorf("got  %.200q\nwant %q", got, want)
	}
}

func TestRecords(t *testing.T) {
	utf16 := func(order unicode.Endianness, mark unicode.BOMPolicy) string {
		text, _ := unicode.UTF16(order, mark).NewEncoder().String("{\"a\":\"日本\"}\r\n{\"b\":2}\r\n")
		return text
	}
	for name, test := range map[string]struct {
		text string
		want []string
	}{
		"empty":                  {" \n", nil},
		"empty array":            {"[ ]", nil},
		"lines":                  {"{\"a\":1}\r\n\r\n  {\"b\":\"}\\\"\"}", []string{`1 {"a":1}`, `3 {"b":"}\""}`}},
		"array on a line":        {`[{"a":1}, {"b":[2]}]`, []string{`1 {"a":1}`, `1 {"b":[2]}`}},
		"pretty array":           {"[\n  {\n    \"a\": 1\n  },\n  {\n    \"b\": 2\n  }\n]\n", []string{`2 {"a":1}`, `5 {"b":2}`}},
		"pretty, no indentation": {"{\n\"a\": [\n{\n}\n]\n}\n{\n}", []string{`1 {"a":[{}]}`, `7 {}`}},
		"joined files":           {"\ufeff{\"a\":1}\n\ufeff{\"b\":2}\n", []string{`1 {"a":1}`, `2 {"b":2}`}},
		"UTF-16 LE":              {utf16(unicode.LittleEndian, unicode.UseBOM), []string{`1 {"a":"日本"}`, `2 {"b":2}`}},
		"UTF-16 BE":              {utf16(unicode.BigEndian, unicode.UseBOM), []string{`1 {"a":"日本"}`, `2 {"b":2}`}},
		"half a surrogate pair":  {`{"a":"\ud83d"}`, []string{`1 {"a":"\ud83d"}`}},

		"UTF-16 without a mark":  {"{\x00}\x00", []string{"f:1: a NUL byte"}},
		"Latin-1":                {"{\"a\":\"caf\xe9\"}\n{}", []string{"f:1: byte 0xE9 is not valid UTF-8", "2 {}"}},
		"Latin-1 after a mark":   {"\ufeff{\"a\":\"caf\xe9\"}", []string{"f:1: byte 0xE9"}},
		"cut in a string":        {"{\"a\":\"x\n{}\n", []string{"f:1: invalid JSON: it ends early", "2 {}"}},
		"cut after a colon":      {"{\"a\":\n{\"b\":2}\n{}\n", []string{"f:1: invalid JSON: it ends early", `2 {"b":2}`, "3 {}"}},
		"cut in a list":          {"{\"a\":[\n{\"b\":2}", []string{"f:1: invalid JSON: it ends early", `2 {"b":2}`}},
		"cut at the end":         {"{}\n{\"a\":1", []string{"1 {}", "f:2: invalid JSON: it ends early"}},
		"text between":           {"[INFO] up\nit's {late\n{}\n7\n", []string{"f:1: invalid JSON", "f:2: invalid JSON", "3 {}", "f:4: expected a JSON object, found 7"}},
		"trailing comma":         {"{\n  \"a\": 1,\n  \"b\": 2,\n}\n{}", []string{"f:3: invalid JSON: a comma before a closing bracket", "5 {}"}},
		"brace lost in an array": {"[\n  {\n    \"a\": 1\n  ,\n  {\n  }\n]", []string{"f:4: invalid JSON", "5 {}"}},
		"bad items on a line":    {`[{"a":tru},3,"x,]",{}]`, []string{"f:1: invalid JSON near", "f:1: expected a JSON object, found 3", `f:1: expected a JSON object, found "x,]"`, "1 {}"}},
		"array never closed":     {"\n[{},\n{}", []string{"2 {}", "3 {}", "f:2: invalid JSON: this list is never closed"}},
		"too deep":               {strings.Repeat(`{"a":`, 200) + "1" + strings.Repeat("}", 200) + "\n{}", []string{"f:1: nested deeper than the limit of 128", "2 {}"}},
	} {
		t.Run(name, func(t *testing.T) {
			checkPrefixes(t, read(strings.NewReader(test.text)), test.want)
			checkPrefixes(t, read(iotest.OneByteReader(strings.NewReader(test.text))), test.want)
		})
	}
}

type endless struct{ served int }

func (e *endless) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte("x"), len(p)))
	e.served += len(p)
	return len(p), nil
}

func TestOverlongRecord(t *testing.T) {
	long := `{"a":"` + strings.Repeat("x", MaxRecord) + `"}`
	const refusal = "f:1: the record is larger than the limit of 16 MiB"
	checkPrefixes(t, read(strings.NewReader(long+"\n{}")), []string{refusal, "2 {}"})
	checkPrefixes(t, read(strings.NewReader("["+long+",{}]")), []string{refusal, "1 {}"})

	source := &endless{}
	for _, err := range Records(io.MultiReader(strings.NewReader(`{"a":"`), source), "f") {
		if err == nil || source.served > 2*MaxRecord {
			t.Errorf("an endless line gave %v after %d bytes", err, source.served)
		}
		break
	}
}

func TestReadFailureEndsIteration(t *testing.T) {
	got := read(io.MultiReader(strings.NewReader("{\"a\":1}\n{\"b\""), iotest.ErrReader(errors.New("disk gone"))))
	checkPrefixes(t, got, []string{`1 {"a":1}`, "disk gone"})
}

func TestCutLinesCostNoOtherLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		var text strings.Builder
		var want []string
		for line := 1; line <= 12; line++ {
			record := fmt.Sprintf(`{"n":%d,"list":[{"s":"a\"}]{"},[1,2]],"o":{"k":null}}`, line)
			if random.IntN(3) == 0 {
				record = record[:1+random.IntN(len(record)-1)]
				want = append(want, fmt.Sprintf("f:%d: ", line))
			} else {
				want = append(want, fmt.Sprintf("%d %s", line, record))
			}
			text.WriteString(record + "\n")
		}
		checkPrefixes(t, read(strings.NewReader(text.String())), want)
	}
}

func FuzzRecords(f *testing.F) {
	f.Add("[\n {\"a\": [1]},\n {\"b\"\n]\n{\"c\":\"\\\"\"}\n")
	f.Fuzz(func(t *testing.T, text string) {
		got := read(strings.NewReader(text))
		if slices.Contains(got, "BAD RECORD") || len(got) > len(text)+1 {
			t.Fatalf("got %q", got)
		}
		if slowly := read(iotest.OneByteReader(strings.NewReader(text))); !slices.Equal(got, slowly) {
			t.Fatalf("the size of reads changes %q to %q", got, slowly)
		}
	})
}

func TestItemsKnowTheirArray(t *testing.T) {
	var got []int
	for record, err := range Records(strings.NewReader("[{},{}]\n{}\n[{},{\"cut\n[{}]\n{}"), "f") {
		if got = append(got, record.Array); err != nil {
			got[len(got)-1] = -record.Line
		}
	}
	if want := []int{1, 1, 0, 2, -3, 3, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// BenchmarkRecordsAgainstADecoder reports the share of a log that is read when
// its tenth line is cut short, as a crash of the logger leaves it.
func BenchmarkRecordsAgainstADecoder(b *testing.B) {
	const lines = 10_000
	line := `{"messages":[{"role":"user","content":"Half an hour, please"}],"n":[1,2,3]}` + "\n"
	log := strings.Repeat(line, 9) + line[:30] + "\n" + strings.Repeat(line, lines-10)
	for b.Loop() {
		var split, decoded float64
		for _, err := range Records(strings.NewReader(log), "f") {
			if err == nil {
				split++
			}
		}
		for decoder := jsontext.NewDecoder(strings.NewReader(log)); decoder.SkipValue() == nil; {
			decoded++
		}
		b.ReportMetric(split/lines, "read/Records")
		b.ReportMetric(decoded/lines, "read/Decoder")
	}
}
