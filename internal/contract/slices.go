package contract

import (
	"slices"
)

func mapped[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func anys[T any](items []T) []any { return mapped(items, func(item T) any { return item }) }

// distinct drops repeats and keeps order.
func distinct[T comparable](items []T) []T {
	seen := make(map[T]bool, len(items))
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool {
		repeated := seen[item]
		seen[item] = true
		return repeated
	})
}

// distinctValues is distinct for JSON values.
func distinctValues(values []any) []any {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(values), func(value any) bool {
		text := string(encodeOrdered(value))
		repeated := seen[text]
		seen[text] = true
		return repeated
	})
}
