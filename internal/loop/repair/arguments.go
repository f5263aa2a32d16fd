package repair

import (
	"errors"
	"regexp"
	"slices"
	"strings"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
)

// repair mends source into call.Repaired. Done names the repairs that led to source.
func (j judge) repair(call *Call, source chat.Call, done ...string) {
	repairs := slices.Clone(done)
	tool := j.tools.Resolve(source.Name)
	if tool != nil && tool.Name != source.Name {
		source.Name = tool.Name
		repairs = append(repairs, "tool name")
	}
	repaired := []chat.Call{source}
	if tool != nil {
		if mended, names := j.mendArguments(tool, source.Arguments); len(names) > 0 {
			repaired = make([]chat.Call, len(mended))
			for i, arguments := range mended {
				repaired[i] = chat.Call{Name: tool.Name, Arguments: jsonval.Encode(arguments)}
			}
			repaired[0].ID = source.ID
			repairs = append(repairs, names...)
		}
	}
	if len(repairs) == 0 {
		return
	}
	call.Repaired, call.Repairs = repaired, repairs
	for _, mended := range repaired {
		issues, _ := j.tools.Validate(mended)
		call.Remaining = append(call.Remaining, issues...)
	}
}

// mendArguments returns the argument objects that text stands for, and the
// repairs that it took. With no repairs, the text is to be left as it is.
func (j judge) mendArguments(tool *contract.Tool, text string) ([]any, []string) {
	values, fixes, err := readArguments(tool.Name, text)
	if err != nil {
		return nil, nil
	}
	c := coercer{tool: tool, repairs: fixes}
	if list, ok := values[0].([]any); ok && len(values) == 1 && len(list) > 0 && !tool.Settings.Strict {
		values = list
		c.note("wrapper", "")
	}
	for i, value := range values {
		values[i] = c.arguments(value)
		if _, ok := values[i].(map[string]any); !ok {
			return nil, nil
		}
	}
	if len(values) > 1 {
		if !j.separateCalls(tool, values) {
			return nil, nil
		}
		c.note("several calls in one", "")
	}
	return values, c.repairs
}

// separateCalls reports whether several argument objects must be that many separate
// calls to the tool. A repeated object may be a slip, objects with no key in common
// may be halves of one call, and a later one may be meant for another tool.
func (j judge) separateCalls(tool *contract.Tool, objects []any) bool {
	first, _ := objects[0].(map[string]any)
	seen := map[string]bool{}
	for i, value := range objects {
		object, _ := value.(map[string]any)
		shared := false
		for key := range object {
			_, inFirst := first[key]
			shared = shared || inFirst
		}
		text := jsonval.Encode(object)
		if seen[text] || !shared || len(tool.ValidateValue(object)) > 0 || i > 0 && j.fitsAnother(tool, object) {
			return false
		}
		seen[text] = true
	}
	return true
}

func (j judge) fitsAnother(tool *contract.Tool, object map[string]any) bool {
	return slices.ContainsFunc(j.tools.Names(), func(name string) bool {
		other := j.tools.Lookup(name)
		fields := schemaOf(other)
		for key := range object {
			if !fields.declares(key) {
				return false
			}
		}
		return other != tool && len(other.ValidateValue(object)) == 0
	})
}

// errStrayText refuses words after the arguments, which may say more than they do.
var errStrayText = errors.New("text follows the arguments")

// readArguments reads the arguments of a call to the named tool: one value, or several objects in a row.
func readArguments(name, text string) (values []any, fixes []string, err error) {
	if strings.TrimSpace(text) == "" {
		return []any{map[string]any{}}, nil, nil
	}
	if value, err := jsonval.Decode(text); err == nil {
		return []any{value}, nil, nil
	}
	r := reader{text: strings.TrimSpace(strings.TrimPrefix(text, "\ufeff"))}
	r.skipMarkup("")
	var first any
	if r.take(name+"(") && !strings.HasPrefix(trimStart(r.rest()), "{") {
		r.python = true
		first, err = r.members(')')
	} else {
		first, err = r.value(0)
	}
	for values = []any{first}; err == nil; {
		if r.skipMarkup("]}),;"); !strings.HasPrefix(r.rest(), "{") {
			break
		}
		var next any
		next, err = r.value(0)
		values = append(values, next)
	}
	if err != nil {
		return nil, nil, err
	}
	if r.rest() != "" {
		return nil, nil, errStrayText
	}
	values = r.withoutEmpty(values)
	if len(values) == 1 && len(r.fixes) == 0 {
		r.noteFix("stray character") // Only a space that JSON does not know is left to blame.
	}
	return values, r.fixes, nil
}

// withoutEmpty drops the {} that streaming clients put before or after the real arguments.
func (r *reader) withoutEmpty(values []any) []any {
	filled := slices.DeleteFunc(slices.Clone(values), func(value any) bool {
		object, ok := value.(map[string]any)
		return ok && len(object) == 0
	})
	if len(values) == 1 || len(filled) != 1 {
		return values
	}
	r.noteFix("empty object")
	return filled
}

// skipMarkup passes fences, tags and any of the stray characters.
func (r *reader) skipMarkup(stray string) {
	for r.skip(); r.rest() != ""; r.skip() {
		if strings.Contains(stray, r.rest()[:1]) {
			r.noteFix("stray character")
			r.pos++
			continue
		}
		start := r.pos
		for _, pattern := range []*regexp.Regexp{fence, openingTag, closingTag, controlToken} {
			r.pos += len(pattern.FindString(lookahead(r.rest())))
		}
		if r.pos == start {
			return
		}
		r.noteFix("surrounding markup")
	}
}
