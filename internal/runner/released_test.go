package runner

import (
	"os"
	"testing"

	"toolmend/internal/dataset"
	"toolmend/internal/record/bundle"
)

// Users keep bundles to replay, which works only while the loop words its
// requests as it did. This one is SmolLM2 1.7B under seven policies.
func TestAReleasedRecordingStillReplays(t *testing.T) {
	file, err := os.Open("testdata/format1-presets.bundle")
	check(t, err)
	defer file.Close()
	reader, err := bundle.NewReader(file)
	check(t, err)
	var c *dataset.Case
	trials := 0
	for item, err := range reader.Items() {
		check(t, err)
		if item.Trial == nil {
			c = item.Case
			continue
		}
		trials++
		got, want := Replay(t.Context(), reader.Run(), c, *item.Trial).Transcript, item.Trial.Transcript
		if got.Outcome != want.Outcome {
			t.Errorf("%s under %s is %s, and was %s: %s", c.ID, item.Trial.Policy, got.Outcome, want.Outcome, got.Detail)
		}
	}
	if trials != 8*7 {
		t.Errorf("replayed %d trials", trials)
	}
}
