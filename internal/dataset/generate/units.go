package generate

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
)

// unit is what a number counts, as its name and then its other spellings. A
// request must say it: "$500" is not 500 cents.
type unit []string

// Spellings are plural, since a field named "day" or "min" counts nothing.
var units = []unit{
	{"milliseconds", "millis", "ms"}, {"seconds", "secs"}, {"minutes", "mins"}, {"hours", "hrs"},
	{"days"}, {"weeks"}, {"months"}, {"cents"}, {"percent", "pct", "%"},
	{"grams"}, {"kilograms", "kilos", "kg"}, {"miles"},
	{"millimeters", "millimetres", "mm"}, {"centimeters", "centimetres", "cm"}, {"meters", "metres"}, {"kilometers", "kilometres", "km"},
	{"bytes"}, {"megabytes", "mb"}, {"gigabytes", "gb"},
}

var statedUnit = regexp.MustCompile(`\bin (?:whole )?(\w+)( per\b|/)?`)

// unit reads a number's unit from the end of its name, or from an "in cents"
// in its description. It is nil if there is none, and for a rate.
func (d detail) unit() unit {
	name := nameWords(d.name)
	if _, isNumber := d.value.(json.Number); !isNumber || slices.Contains(name, "per") {
		return nil
	}
	words := name[max(len(name)-1, 0):]
	description, _ := keyword[string](d.node, "description")
	for _, stated := range statedUnit.FindAllStringSubmatch(strings.ToLower(description), -1) {
		if stated[2] == "" {
			words = append(words, stated[1])
		}
	}
	for _, word := range words {
		if i := slices.IndexFunc(units, func(u unit) bool { return slices.Contains(u, word) }); i >= 0 {
			return units[i]
		}
	}
	return nil
}

// pattern also matches the singular, as in "a 30-minute slot".
func (u unit) pattern() string {
	spellings := slices.Clone(u)
	for i, spelling := range spellings {
		if len(spelling) > len("ms") && strings.HasSuffix(spelling, "s") {
			spellings[i] += "?"
		}
	}
	return "(?i:" + strings.Join(spellings, "|") + ")"
}
