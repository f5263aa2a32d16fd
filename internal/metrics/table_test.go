package metrics

import (
	"encoding/json"
	"reflect"
	"testing"
)

// A rate that is added to a struct and not to the table, or the reverse, fails here.
func TestEachRateReachesItsKeyInJSON(t *testing.T) {
	stored := MeasuresAt(everyLevel)
	if fields := reflect.TypeFor[RateCounts]().NumField(); fields != len(stored) {
		t.Errorf("RateCounts has %d fields for %d rates", fields, len(stored))
	}
	var counts RateCounts
	for _, rate := range stored {
		*rate.InCounts(&counts) = Count{K: rate.Info().Slot, N: 100}
	}
	var totals Totals
	totals.AddCase(Tally{Trials: 1, RateCounts: counts, Tools: map[string]*ToolTally{"book": {RateCounts: counts, Fields: map[string]RateCounts{"day": counts}}}})
	result := totals.Result("m", "p")
	for level, value := range map[Level]any{OfResult: result.Headline, OfTool: result.Tools[0], OfField: result.Fields[0]} {
		var keys map[Measure]json.RawMessage
		if data, err := json.Marshal(value); err != nil || json.Unmarshal(data, &keys) != nil {
			t.Fatal(err)
		}
		for _, rate := range stored {
			var got Rate
			has := json.Unmarshal(keys[rate], &got) == nil
			if has != (rate.Info().Levels&level != 0) || has && got.K != rate.Info().Slot {
				t.Errorf("%T has %s as %s", value, rate, keys[rate])
			}
		}
	}
}

func TestEachRateHasItsOwnSlotAndItsWords(t *testing.T) {
	for slot, info := range bySlot {
		if info == nil || info.Label == "" || info.Phrase == "" || info.Definition == "" || info.Unit == "" || info.InK == "" || info.NotInK == "" {
			t.Errorf("slot %d holds %+v", slot, info)
		}
	}
}
