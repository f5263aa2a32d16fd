package report

import (
	"slices"

	"toolmend/internal/metrics"
	"toolmend/internal/report/view"
)

// doubts gives each model's doubt rate, and its most doubted tools and fields.
func (s runResults) doubts() section {
	doubts := section{title: "Doubts", table: table{header: cells("model / policy", "where", "doubted", "was a miss")}}
	for _, r := range s.bestPolicies() {
		if r.Doubted == nil {
			continue
		}
		doubts.table.rows = append(doubts.table.rows, cells(r.Model+" / "+r.Policy, "all calls", shortRate(r.Doubted), shortRate(r.DoubtWasMiss)))
		var tools []metrics.FieldResult
		for _, tool := range r.Tools {
			tools = append(tools, metrics.FieldResult{Tool: tool.Tool, CallRates: tool.CallRates})
		}
		for _, place := range slices.Concat(mostDoubted(tools), mostDoubted(r.Fields)) {
			name := view.Clip(joinNonEmpty(".", place.Tool, place.Field), maxFieldName)
			doubts.table.rows = append(doubts.table.rows, cells("", name, shortRate(place.Doubted), shortRate(place.DoubtWasMiss)))
		}
		doubts.notes = []string{"A doubt is a value that the conversation does not bear out. It never counts against validity."}
	}
	return doubts
}

func mostDoubted(places []metrics.FieldResult) []metrics.FieldResult {
	places = slices.DeleteFunc(slices.Clone(places), func(p metrics.FieldResult) bool { return p.Doubted == nil || p.Doubted.K == 0 })
	slices.SortStableFunc(places, func(a, b metrics.FieldResult) int { return b.Doubted.K - a.Doubted.K })
	return places[:min(len(places), fieldsPerModel)]
}
