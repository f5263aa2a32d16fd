package inbox

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"toolmend/internal/metrics"
	"toolmend/internal/production/capture"
)

// ModelRates are production's rates for one model. Nothing is graded there, so it has no right rate.
type ModelRates struct {
	Model string `json:"model"`
	// Steps counts first attempts that had calls, or that a second look rescued.
	Steps    int            `json:"steps"`
	Outcomes map[string]int `json:"outcomes"`
	// NoRetrySeen counts the failed steps of which no retry was seen.
	NoRetrySeen int `json:"no_retry_seen"`
	metrics.CallRates
	Dropped *metrics.Rate         `json:"dropped"`
	Tools   []ToolRates           `json:"tools"`
	Fields  []metrics.FieldResult `json:"fields"`
	// Days has the newest first.
	Days []DayRates `json:"days"`
}

// ToolRates are one tool's share.
type ToolRates struct {
	Tool string `json:"tool"`
	metrics.CallRates
}

// DayRates are those of one day in UTC.
type DayRates struct {
	// Day is like 2026-10-05.
	Day         string `json:"day"`
	NoRetrySeen int    `json:"no_retry_seen"`
	metrics.CallRates
}

// Rates covers the days from that of since, with the busiest model first.
func (b *Inbox) Rates(ctx context.Context, since time.Time) ([]ModelRates, error) {
	days, err := b.store.ProductionDays(ctx, since)
	if err != nil {
		return nil, err
	}
	totals, daily := map[string]*metrics.Totals{}, map[string][]DayRates{}
	for _, day := range slices.Backward(days) {
		if day.Totals.Trials == 0 {
			continue
		}
		totals[day.Model] = cmp.Or(totals[day.Model], &metrics.Totals{})
		totals[day.Model].Merge(day.Totals)
		daily[day.Model] = append(daily[day.Model], DayRates{day.Day.Format(time.DateOnly), day.Totals.Outcomes[string(capture.NoRetrySeen)], day.Totals.Rates().CallRates})
	}
	models := []ModelRates{}
	for model := range maps.Keys(totals) {
		result := totals[model].Result(model, "")
		rates := ModelRates{
			Model: model, Steps: result.Trials, Outcomes: result.Outcomes, CallRates: result.CallRates, Dropped: result.Dropped,
			Tools: []ToolRates{}, Fields: result.Fields, Days: daily[model], NoRetrySeen: result.Outcomes[string(capture.NoRetrySeen)],
		}
		for _, tool := range result.Tools {
			// A tool has no calls left if its only ones turned out to be retries.
			if tool.Fallback != nil {
				rates.Tools = append(rates.Tools, ToolRates{tool.Tool, tool.CallRates})
			}
		}
		models = append(models, rates)
	}
	slices.SortFunc(models, func(a, b ModelRates) int { return cmp.Or(b.Steps-a.Steps, strings.Compare(a.Model, b.Model)) })
	return models, nil
}
