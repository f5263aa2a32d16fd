package dataset

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"toolmend/internal/contract"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

var (
	cellBooleans = map[string]bool{"true": true, "yes": true, "1": true, "false": false, "no": false, "0": false}
	// roundedNumber is how a spreadsheet saves a number of 12 digits or more.
	roundedNumber = regexp.MustCompile(`^\d([.,]\d+)?E\+[1-9]\d$`)
	// groupedNumber is ambiguous: 1,500 and 1.500 may mean 1500 or 1.5.
	groupedNumber = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
)

// cellValue types a cell by its field's schema. It refuses a value that the
// schema does not accept, since a spreadsheet rewrites dates and long numbers.
func (r *csvReader) cellValue(cell string, schema *contract.Node) (any, error) {
	parsed, err := jsonval.Decode(cell)
	_, isObject := parsed.(map[string]any)
	isMatcher := isObject && strings.Contains(cell, `"$`)
	if err == nil && (isMatcher || isObject && schema.Allows("object") || cell[0] == '[' && schema.Allows("array")) {
		return parsed, nil
	}
	var readings []any
	if number, isNumber, err := readCellNumber(cell, r.decimalComma); err != nil && (schema.Allows("integer") || roundedNumber.MatchString(cell)) {
		return nil, err
	} else if isNumber {
		readings = append(readings, number)
	}
	if flag, isFlag := cellBooleans[strings.ToLower(cell)]; isFlag && (schema.Types() != nil || cell == "true" || cell == "false") {
		readings = append(readings, flag)
	}
	if cell == "null" {
		readings = append(readings, nil)
	}
	for _, reading := range append(readings, cell) {
		if schema.Accepts(reading) {
			return reading, nil
		}
	}
	format, _ := schema.Keyword("format")
	if _, isInstant := match.Instant(cell, nil); isInstant && format == "date-time" {
		return cell, nil
	}
	return nil, fmt.Errorf("the field does not accept %.60q: it takes %s", cell, describeAccepted(schema))
}

func readCellNumber(cell string, decimalComma bool) (number json.Number, ok bool, err error) {
	switch {
	case roundedNumber.MatchString(cell):
		return "", false, fmt.Errorf("a spreadsheet has rounded %s: format the column as text, and type the number again", cell)
	case decimalComma && groupedNumber.MatchString(cell):
		return "", false, fmt.Errorf("%s has two readings: leave out a thousands separator, or add a 0 to the decimals", cell)
	case decimalComma:
		cell = strings.Replace(cell, ",", ".", 1)
	}
	value, _ := jsonval.Decode(cell)
	number, ok = value.(json.Number)
	return number, ok, nil
}

var formatExamples = map[any]string{"date": "a date such as 2026-03-02", "date-time": "a date and time such as 2026-03-02T09:00:00"}

// describeAccepted says in a few words what a field takes.
func describeAccepted(schema *contract.Node) string {
	format, _ := schema.Keyword("format")
	pattern, hasPattern := schema.Keyword("pattern")
	switch {
	case len(schema.Enum()) > 0:
		return fmt.Sprintf("one of %.200s", jsonval.Encode(schema.Enum()))
	case formatExamples[format] != "":
		return formatExamples[format]
	case hasPattern:
		return fmt.Sprintf("text that matches %.200s", pattern)
	case schema.Allows("array"):
		return `a list in JSON, such as ["a", "b"]`
	default:
		return "a plain " + strings.Join(schema.Types(), " or ") + " within the limits of its schema"
	}
}
