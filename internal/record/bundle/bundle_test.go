package bundle_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"toolmend/internal/jsonval"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store/storetest"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// sample returns a bundle, and the JSON of all that went into it.
func sample() (data []byte, contents []string) {
	size := storetest.Size{Cases: 10, Tools: 7}
	run := storetest.NewRun(size, 1)
	var out bytes.Buffer
	w := must(bundle.NewWriter(&out, run))
	contents = append(contents, jsonval.Encode(run))
	cases := must(storetest.Cases(size))
	cases[1].Meta = bytes.Replace(cases[1].Meta, []byte("{"), []byte(`{"big":9007199254740993,"text":"<é\n>",`), 1)
	for i, c := range cases {
		trial := storetest.Trials(run, cases[i:i+1])[0]
		if i == 2 {
			c.Tools = nil
		}
		must(0, errors.Join(w.WriteCase(c), w.WriteTrial(trial)))
		contents = append(contents, c.Suite+jsonval.Encode(c), jsonval.Encode(trial))
	}
	must(0, w.Close())
	return out.Bytes(), contents
}

func read(r io.Reader) (contents []string, err error) {
	in, err := bundle.NewReader(r)
	if err != nil {
		return nil, err
	}
	contents = append(contents, jsonval.Encode(in.Run()))
	for item, err := range in.Items() {
		switch {
		case err != nil:
			return nil, err
		case item.Trial == nil:
			contents = append(contents, item.Case.Suite+jsonval.Encode(item.Case))
		default:
			contents = append(contents, jsonval.Encode(item.Trial))
		}
	}
	return contents, nil
}

func unzip(data []byte) string {
	return string(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))))
}

func TestABundleReadsBackHoweverItWasSaved(t *testing.T) {
	data, want := sample()
	text := unzip(data)
	for name, saved := range map[string]string{
		"compressed":      string(data),
		"plain":           text,
		"no last newline": strings.TrimSpace(text),
		"BOM, CRLF, gaps": "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n\r\n"),
		"UTF-16":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)),
	} {
		if got, err := read(strings.NewReader(saved)); !slices.Equal(got, want) {
			t.Errorf("%s: %v: got %d items, want %d alike", name, err, len(got), len(want))
		}
	}
}

func TestEveryCutIsNoticed(t *testing.T) {
	data, _ := sample()
	for size := len(data) - 1; size >= 0; size -= 1 + (len(data)-size)/8 {
		if _, err := read(bytes.NewReader(data[:size])); !errors.Is(err, bundle.ErrInvalid) || size > 1 && !strings.Contains(err.Error(), "cut short") {
			t.Errorf("%d of %d bytes: got %v", size, len(data), err)
		}
	}
	lines := slices.Collect(strings.Lines(unzip(data)))
	for i := range lines {
		if _, err := read(strings.NewReader(strings.Join(lines[:i], ""))); !errors.Is(err, bundle.ErrInvalid) {
			t.Errorf("%d lines: got %v", i, err)
		}
	}
	data[len(data)-6] ^= 1
	if _, err := read(bytes.NewReader(data)); !errors.Is(err, gzip.ErrChecksum) {
		t.Errorf("a wrong checksum: got %v", err)
	}
}

func TestANewerBundleIsRefusedWhateverItHolds(t *testing.T) {
	_, err := read(strings.NewReader(`{"format": "toolmend-bundle", "version": 99, "run": ["changed"]}`))
	if !errors.Is(err, bundle.ErrNewer) {
		t.Errorf("got %v", err)
	}
}

func TestBadContentIsNamedWithItsLine(t *testing.T) {
	data, _ := sample()
	text := unzip(data)
	lines := slices.Collect(strings.Lines(text))
	firstCase, firstTrial := lines[2], lines[3]
	for _, test := range []struct{ old, new, want string }{
		{lines[0], `{"id": "a case"}` + "\n", "line 1: it does not begin as"},
		{`"id":"night-002"`, `"id":"latest"`, "line 1: a run's id"},
		{`"id":"night-002"`, `"id":"\u001b[2J"`, "line 1: a run's id"},
		{`"repeat":1`, `"repeat":0`, "repeats"},
		{`"cases":10`, `"cases":9223372036854775807`, "at most 100000000 trials"},
		{`"cases":10`, `"cases":9`, "more cases than the run's 9"},
		{`"cases":10`, `"cases":10,"shard_count":2,"shards":[3]`, "no shard 3 of 2"},
		{`"cases":10`, `"cases":10,"shard_count":2`, "names no shard"},
		{`"policies":[`, `"policies":[{"name":"feedback"},`, `"feedback" is empty or taken`},
		{`"type":"string"`, `"$ref":"#/nowhere"`, "line 2: "},
		{firstCase, "", `line 3: a trial of case "case-000000" does not follow`},
		{firstCase, firstCase + firstCase, "line 4: case \"case-000000\" of suite \"suite-0\" appears twice"},
		{firstCase, `{"case":{"suite":"s","body":null}}` + "\n", "lacks an id"},
		{firstTrial, firstTrial + firstTrial, "line 5: a trial of case \"case-000000\" appears twice"},
		{firstTrial, "", "should hold 10 cases and 10 trials, but holds 10 and 9"},
		{firstTrial, "{}\n", "line 4: the line has none of"},
		{firstTrial, "{\"trial\":\n", "line 4: unexpected end"},
		{`"model":"scripted-a"`, `"model":"other"`, `no model "other"`},
		{`"policy":"feedback"`, `"policy":"other"`, `no policy "other"`},
		{`"policy":"feedback","repeat":1`, `"policy":"feedback","repeat":2`, "repeat 2 does not fit"},
		{`"outcome":"valid"},"tally"`, `"outcome":"great"},"tally"`, `"great" is not an outcome`},
		{`"outcome":"valid"},"tally"`, `"outcome":"valid","flags":["a b"]},"tally"`, "not a flag"},
		{`"grade":"right"`, `"grade":""`, "not a grade"},
		{`"grade":"right"`, `"grade":"wrong"`, "does not agree"},
		{`"trials":1,`, `"trials":1000,`, "does not agree"},
		{`"validity":{"k":1`, `"validity":{"k":2`, "impossible count"},
		{`"title":{"validity":{"k":1`, `"title":{"validity":{"k":-1`, "impossible count"},
		{`"tools":{"book`, `"tools":{"x":null,"book`, "impossible count"},
		{`"replies":1`, `"replies":-1`, "impossible count"},
		{`"succeeds":[0]`, `"succeeds":[0,0]`, "succeeds a call that is not there"},
		{`"succeeds":[0]`, `"succeeds":[7]`, "succeeds a call that is not there"},
		{`"steps":[`, `"steps":[{},`, "a step has no attempt"},
		{text, text + text, "more after the end"},
	} {
		_, err := read(strings.NewReader(strings.Replace(text, test.old, test.new, 1)))
		if !errors.Is(err, bundle.ErrInvalid) || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%.40s: got %v, want %s", test.new, err, test.want)
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text []byte
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func zip(text string) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	must(io.WriteString(w, text))
	must(0, w.Close())
	return out.Bytes()
}

// Two of these inputs have no end, so only a limit can stop them.
func TestLimitsStopWhatWouldNotFit(t *testing.T) {
	data, _ := sample()
	header, _, _ := strings.Cut(unzip(data), "\n")
	for want, rest := range map[string]io.Reader{
		"longer than the limit of 64 MiB": &endless{text: zip(strings.Repeat("x", 1<<20))},
		"times the size of the file":      &endless{text: zip(strings.Repeat(" ", 1<<20) + "\n")},
		"JSON tokens":                     bytes.NewReader(zip(`{"trial":{"transcript":{"steps":[` + strings.Repeat("{},", bundle.MaxTokens) + "{}]}}}\n")),
	} {
		_, err := read(io.MultiReader(bytes.NewReader(zip(header+"\n")), rest))
		if !errors.Is(err, bundle.ErrInvalid) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
