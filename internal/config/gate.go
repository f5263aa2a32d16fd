package config

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"toolmend/internal/metrics"
	"toolmend/internal/text/textfile"
)

// DefaultAlpha is the share of unchanged nights on which the gate may fail.
const DefaultAlpha = 0.05

// Gate is the gate block of toolmend.yaml. The zero value is the default.
type Gate struct {
	// Alpha replaces DefaultAlpha.
	Alpha  *float64 `json:"alpha,omitempty"`
	Limits []Limit  `json:"limits,omitempty"`
}

// Limit is a floor or a ceiling for one rate. Without Model or Policy it holds
// for each one, and without Tool for the rate over all tools.
type Limit struct {
	Rate   metrics.Measure `json:"rate"`
	Model  string          `json:"model,omitempty"`
	Policy string          `json:"policy,omitempty"`
	Tool   string          `json:"tool,omitempty"`
	Field  string          `json:"field,omitempty"`
	Min    *float64        `json:"min,omitempty"`
	Max    *float64        `json:"max,omitempty"`
}

// Level is the share of unchanged nights on which the gate may fail.
func (c Gate) Level() float64 {
	if c.Alpha == nil {
		return DefaultAlpha
	}
	return *c.Alpha
}

// Check names the first bad setting.
func (c Gate) Check() error {
	if alpha := c.Level(); !(alpha >= 0.0001 && alpha <= 0.25) {
		return textfile.At("/alpha", fmt.Errorf("must be from 0.0001 to 0.25, not %g", alpha))
	}
	for i, limit := range c.Limits {
		if err := limit.check(); err != nil {
			return textfile.At(fmt.Sprintf("/limits/%d", i), err)
		}
	}
	return nil
}

func (l Limit) check() error {
	var known []string
	for _, rate := range metrics.ShownOrder {
		if rate != metrics.UngradedNoCall {
			known = append(known, string(rate))
		}
	}
	for _, bound := range []*float64{l.Min, l.Max} {
		if bound != nil && !(*bound >= 0 && *bound <= 1) {
			return fmt.Errorf("min and max are shares from 0 to 1, such as 0.8 for 80%%, not %g", *bound)
		}
	}
	switch {
	case !slices.Contains(known, string(l.Rate)):
		return fmt.Errorf("a limit cannot hold the rate %q%s", l.Rate, textfile.Suggest(string(l.Rate), known))
	case l.Min == nil && l.Max == nil:
		return errors.New("it needs a min or a max")
	case l.Min != nil && l.Max != nil && *l.Min > *l.Max:
		return fmt.Errorf("min %g is above max %g", *l.Min, *l.Max)
	case l.Field != "" && l.Tool == "":
		return fmt.Errorf("the field %q needs its tool", l.Field)
	case l.Tool != "" && !l.Rate.OfCalls():
		return fmt.Errorf("tools and fields have no %s rate: use %s, %s, %s or %s", l.Rate, metrics.Right, metrics.Validity, metrics.Correction, metrics.Fallback)
	}
	return nil
}

// String words the limit, as in "validity of book.date for qwen at least 80%".
func (l Limit) String() string {
	text := l.Rate.Label()
	if l.Tool != "" {
		text += " of " + strings.TrimSuffix(l.Tool+"."+l.Field, ".")
	}
	if l.Model != "" {
		text += " for " + l.Model
	}
	if l.Policy != "" {
		text += " under " + l.Policy
	}
	switch {
	case l.Max == nil:
		return fmt.Sprintf("%s at least %.4g%%", text, *l.Min*100)
	case l.Min == nil:
		return fmt.Sprintf("%s at most %.4g%%", text, *l.Max*100)
	default:
		return fmt.Sprintf("%s from %.4g%% to %.4g%%", text, *l.Min*100, *l.Max*100)
	}
}
