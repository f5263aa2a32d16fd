package execute

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"toolmend/internal/dataset"
	"toolmend/internal/dataset/match"
	"toolmend/internal/jsonval"
)

var errNoFixture = errors.New("no fixture matches these arguments")

// fixtures answers calls from the first fixture that matches.
type fixtures struct {
	list []dataset.Fixture
	zone *time.Location
	// failed counts, by index in list, the tries that a fault has failed.
	failed map[int]int
}

func (f *fixtures) respond(_ context.Context, call invocation, _ int) (string, error) {
	arguments := match.Arguments{Sent: call.sent, Filled: call.input, Schema: call.tool.Schema(), Zone: f.zone}
	for i, fixture := range f.list {
		if fixture.Tool != call.tool.Name {
			continue
		}
		if when, _ := jsonval.Object(string(fixture.When)); !arguments.Matches(when) {
			continue
		}
		if fault := fixture.Fault; fault != nil && (fault.Times == 0 || f.failed[i] < fault.Times) {
			f.failed[i]++
			if fault.Status == 0 {
				return "", errors.New(cmp.Or(fault.Message, "failed with no message"))
			}
			return "", statusError(fault.Status, fault.Message)
		}
		if len(fixture.Result) > 0 {
			return resultText(fixture.Result), nil
		}
	}
	return "", errNoFixture
}

// resultText gives a model a string without its quotes, and other values as JSON.
func resultText(result json.RawMessage) string {
	var text string
	if result[0] == '"' && json.Unmarshal(result, &text) == nil {
		return text
	}
	return string(result)
}
