package lint

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/contract"
)

const (
	roundingMessage = "Ollama passes numbers through float64, which rounds integers beyond 9007199254740992"
	exactInFloat    = 1 << 53
)

var idName = regexp.MustCompile(`(?:(?:^|[_.-])(?i:ids?)|[a-z](?:Ids?|IDs?))(?:\[\])?$`)

// rounding warns of a number that is declared to be huge, or is an id with no bound.
func (c *checker) rounding(field contract.FieldView) {
	if field.Schema.Types() == nil || !field.Schema.Allows("integer") {
		return
	}
	keyword := func(name string) any {
		value, _ := field.Schema.Keyword(name)
		return value
	}
	declared := append(field.Schema.Enum(), keyword("minimum"), keyword("maximum"), keyword("exclusiveMaximum"), keyword("default"))
	bounded := keyword("maximum") != nil || keyword("exclusiveMaximum") != nil || field.Schema.Enum() != nil
	wide := keyword("format") == "int64" || keyword("format") == "uint64" || idName.MatchString(field.Field)
	if slices.ContainsFunc(declared, rounds) || wide && !bounded {
		c.add(field.Field, RoundedInteger, roundingMessage, "make the field a string or, if its values stay below that, give it a maximum")
	}
}

// rounds says whether a value is an integer that float64 may not hold.
func rounds(value any) bool {
	number, ok := value.(json.Number)
	if !ok || strings.ContainsAny(string(number), ".eE") {
		return false
	}
	integer, err := number.Int64()
	return err != nil || integer > exactInFloat || integer < -exactInFloat
}
