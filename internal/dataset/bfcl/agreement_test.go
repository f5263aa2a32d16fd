package bfcl_test

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"testing"

	"toolmend/internal/config"
	"toolmend/internal/dataset/bfcl"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
)

// These are DATA and RUNS of docs/bfcl.md.
var (
	questionFolder = cmp.Or(os.Getenv("TOOLMEND_BFCL_DATA"), "../../../../shared/data/bfcl")
	runFolder      = cmp.Or(os.Getenv("TOOLMEND_BFCL_RUNS"), "../../../../shared/data/bfcl-runs")
)

var categories = []string{"simple", "multiple", "parallel"}

// TestAgreementWithTheOfficialChecker is the method behind the figures in
// docs/bfcl.md. With -v it prints each difference.
func TestAgreementWithTheOfficialChecker(t *testing.T) {
	if _, err := os.Stat(runFolder); err != nil {
		t.Skip("set TOOLMEND_BFCL_DATA and TOOLMEND_BFCL_RUNS: see docs/bfcl.md")
	}
	var questions []string
	for _, category := range categories {
		questions = append(questions, filepath.Join(questionFolder, "BFCL_v3_"+category+".json"))
	}
	replies, differences := 0, 0
	type rightReplies struct{ Official, AsWritten, Repaired int }
	for model, want := range map[string]rightReplies{
		"meta-llama_Llama-3.1-8B-Instruct-FC": {409, 416, 727},
		"meta-llama_Llama-3.1-8B-Instruct":    {734, 735, 735},
		"Qwen_Qwen3-8B-FC":                    {764, 768, 768},
	} {
		failures := officialFailures(t, model)
		asWritten, repaired := 0, 0
		for c, err := range bfcl.Cases(questions, filepath.Join(questionFolder, "possible_answer"), filepath.Join(runFolder, "result", model)) {
			if err != nil {
				t.Fatal(err)
			}
			replies++
			_, reply := c.Split()
			checked := grade.Reply(c, *reply, config.Policy{Repair: true})
			complaint, failed := failures[c.ID]
			if (checked.AsWritten == grade.Right) == failed {
				differences++
				t.Logf("%s %s is %s as written (%s); official: %s", model, c.ID, checked.AsWritten, checked.Reason, complaint)
			}
			if checked.AsWritten == grade.Right {
				asWritten++
			}
			if checked.Grade == grade.Right {
				repaired++
			} else if checked.AsWritten == grade.Right {
				t.Errorf("%s %s was right, and is wrong after repair: %s %v", model, c.ID, checked.Reason, checked.Remaining)
			}
		}
		if got := (rightReplies{800 - len(failures), asWritten, repaired}); got != want {
			t.Errorf("%s has %+v right, and docs/bfcl.md says %+v", model, got, want)
		}
	}
	if replies != 2400 || differences != 16 {
		t.Errorf("%d of %d replies are graded differently, and docs/bfcl.md says 16 of 2400", differences, replies)
	}
}

// officialFailures maps the id of each failed reply to the checker's complaint.
func officialFailures(t *testing.T, model string) map[string]string {
	t.Helper()
	failures := map[string]string{}
	for _, category := range categories {
		data, err := os.ReadFile(filepath.Join(runFolder, "score", model, "BFCL_v3_"+category+"_score.json"))
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			if id := jsonval.Raw(line).Get("id"); id.Exists() {
				failures[id.Text()] = jsonval.Raw(line).Get("error").Verbatim()
			}
		}
	}
	return failures
}
