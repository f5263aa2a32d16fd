package dataset

import (
	"cmp"
	"slices"
	"time"

	"toolmend/internal/chat"
	"toolmend/internal/jsonval"
)

// isFromTraffic reports whether the case was taken from a log or the proxy.
func (c *Case) isFromTraffic() bool {
	return c.Origin != nil && c.Origin.Kind != "generated" && c.Origin.Kind != "bfcl"
}

// completeImported updates a case that has its own tools and an origin. Each of
// its tools is replaced by the suite's tool of the same name, if there is one. A
// prompt case from traffic also gets the suite's other tools, and the suite's
// system prompt with the clock set to the logged time.
func (s *Suite) completeImported(c *Case) (err error) {
	isPromptFromTraffic := c.isFromTraffic() && !c.IsReplay()
	names := c.Tools.Names()
	if isPromptFromTraffic {
		names = slices.Concat(s.Tools.Names(), slices.DeleteFunc(slices.Clone(names), func(name string) bool { return s.Tools.Lookup(name) != nil }))
	}
	if slices.ContainsFunc(names, func(name string) bool { return s.Tools.Lookup(name) != nil }) {
		specs := make([]any, len(names))
		for i, name := range names {
			spec := cmp.Or(s.Tools.Lookup(name), c.Tools.Lookup(name)).Spec
			if !slices.Contains(names, spec.Settings.Alternate) {
				spec.Settings.Alternate = ""
			}
			specs[i] = spec
		}
		if c.Tools, err = s.toolCache.Parse([]byte(jsonval.Encode(specs))); err != nil {
			return err
		}
	}
	if err := c.Check(); err != nil || !isPromptFromTraffic || s.systemTemplate == "" {
		return err
	}
	c.TimeZone = cmp.Or(c.TimeZone, s.TimeZone)
	logged, _ := time.Parse(time.RFC3339, c.Origin.At)
	conversation := c.Messages
	for len(conversation) > 1 && conversation[0].Role == chat.System {
		conversation = conversation[1:]
	}
	prompt := systemPrompt(s.systemTemplate, cmp.Or(logged, s.Now).In(s.Now.Location()), c.Zone())
	c.Messages = slices.Concat([]chat.Message{{Role: chat.System, Content: prompt}}, conversation)
	return nil
}
