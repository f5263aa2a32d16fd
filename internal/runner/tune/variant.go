package tune

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/config"
	"toolmend/internal/dataset"
	"toolmend/internal/jsonval"
	"toolmend/internal/record"
	"toolmend/internal/text/textfile"
)

// variant is a suite and a policy with some edits. An edit is made in the text
// of the suite's files, which is then loaded: what races is what is handed over.
type variant struct {
	suite *dataset.Suite
	// texts has the text of each file by its path, and cases each case by its id.
	texts  map[string]string
	cases  map[string]*dataset.Case
	policy config.Policy
	edits  []record.Edit
}

func newVariant(suite *dataset.Suite) (v variant, err error) {
	if v.texts, err = suite.Texts(); err != nil {
		return v, err
	}
	return v, v.load(suite)
}

func (v *variant) load(suite *dataset.Suite) error {
	v.suite, v.cases = suite, map[string]*dataset.Case{}
	for c, err := range suite.Cases() {
		if err != nil {
			return err
		}
		v.cases[c.ID] = c
	}
	return nil
}

var errNoPlace = errors.New("the suite's files have no place for this edit")

func (v variant) with(edits ...record.Edit) (variant, error) {
	v.texts, v.edits = maps.Clone(v.texts), slices.Concat(v.edits, edits)
	for _, edit := range edits {
		before := maps.Clone(v.texts)
		var err error
		switch edit.Kind {
		case record.EditPolicy:
			err = json.Unmarshal(fmt.Appendf(nil, "{%q: %s}", edit.Field, edit.After), &v.policy)
		case record.EditSystemPrompt:
			err = v.addSystemLine(edit.After)
		case record.EditDescription:
			err = v.describe(edit)
		}
		if err != nil {
			return v, err
		} else if edit.Kind != record.EditPolicy && maps.Equal(before, v.texts) {
			return v, errNoPlace
		}
	}
	suite, err := v.suite.Edited(v.texts)
	if err != nil {
		return v, err
	}
	err = errors.Join(v.load(suite), v.policy.Check())
	return v, err
}

// change is a new value at a path of keys and indexes.
type change struct {
	path  []string
	value any
}

// rewrite makes, in each document of a file, the changes that find lists for it.
// A document is a whole YAML file, or one record of JSON.
func (v variant) rewrite(path string, find func(document jsonval.Raw) []change) (err error) {
	rest := v.texts[path]
	if dataset.IsYAML(path) {
		v.texts[path], err = changeYAML(rest, find)
		return err
	}
	var done strings.Builder
	for record, err := range textfile.Records(strings.NewReader(rest), path) {
		if err != nil {
			break // A CSV file holds no tool and no system prompt.
		}
		text := string(record.JSON)
		before, after, _ := strings.Cut(rest, text)
		for _, change := range find(record.JSON) {
			if text, err = textfile.SetJSON(text, change.path, change.value); err != nil {
				return err
			}
		}
		done.WriteString(before + text)
		rest = after
	}
	v.texts[path] = done.String() + rest
	return nil
}

// changeYAML leaves the text as it is after an error.
func changeYAML(original string, find func(document jsonval.Raw) []change) (string, error) {
	document, err := textfile.ReadYAML(strings.NewReader(original), "")
	if err != nil {
		return original, err
	}
	text := original
	for _, change := range find(document.JSON) {
		if text, err = textfile.SetYAML(text, change.path, change.value); err != nil {
			return original, err
		}
	}
	return text, nil
}

// objects visits the objects within a value, from the outside in, until visit
// reports that it has dealt with one.
func objects(value jsonval.Raw, path []string, visit func(object jsonval.Raw, path []string) bool) {
	if value.IsObject() && visit(value, slices.Clip(path)) {
		return
	}
	for i, item := range value.Items() {
		objects(item, append(slices.Clip(path), strconv.Itoa(i)), visit)
	}
	value.Members(func(key string, member jsonval.Raw) {
		if !slices.Contains([]string{"expect", "messages", "fixtures", "meta", "toolmend"}, key) {
			objects(member, append(slices.Clip(path), key), visit)
		}
	})
}

// describe changes a description where it is written. One that an MCP server or
// a $ref supplies is overridden under "descriptions" in suite.yaml.
func (v variant) describe(edit record.Edit) error {
	files, manifest := v.suite.CaseFiles(), v.suite.Manifest()
	isShared := v.suite.Tools.Lookup(edit.Tool) != nil
	if isShared {
		files = slices.DeleteFunc(slices.Sorted(maps.Keys(v.texts)), func(path string) bool { return slices.Contains(files, path) })
	}
	settings, _ := textfile.ReadYAML(strings.NewReader(v.texts[manifest]), manifest)
	if v.suite.MCP != nil || jsonval.Raw(settings.JSON).Get("descriptions", edit.Path()).Exists() {
		files = nil
	}
	before := maps.Clone(v.texts)
	for _, file := range files {
		if err := v.rewrite(file, descriptionChanges(edit)); err != nil && !errors.Is(err, textfile.ErrCannotSet) {
			return err
		}
	}
	if !isShared || !maps.Equal(before, v.texts) {
		return nil
	}
	return v.rewrite(manifest, func(jsonval.Raw) []change { return []change{{[]string{"descriptions", edit.Path()}, edit.After}} })
}

// descriptionChanges finds a tool in any of the forms that tools are written in.
func descriptionChanges(edit record.Edit) func(jsonval.Raw) []change {
	var fieldPath []string
	for step := range strings.FieldsFuncSeq(strings.ReplaceAll(edit.Field, "[]", ".[]"), func(r rune) bool { return r == '.' }) {
		if step == "[]" {
			fieldPath = append(fieldPath, "items")
		} else {
			fieldPath = append(fieldPath, "properties", step)
		}
	}
	return func(document jsonval.Raw) (changes []change) {
		objects(document, nil, func(tool jsonval.Raw, path []string) bool {
			if tool.Get("name").Text() != edit.Tool {
				return false
			}
			// The first object within the tool that has the field is its schema.
			found := false
			objects(tool, path, func(schema jsonval.Raw, path []string) bool {
				if target := schema.Get(fieldPath...); !found && target.IsObject() {
					if found = true; target.Get("description").Text() == edit.Before {
						changes = append(changes, change{slices.Concat(path, fieldPath, []string{"description"}), edit.After})
					}
				}
				return found
			})
			return true
		})
		return changes
	}
}

// addSystemLine adds to the suite's system prompt, and to that of each prompt
// case which has its own. Without a suite.yaml, a case that has none gets one.
func (v variant) addSystemLine(line string) error {
	extended := func(prompt jsonval.Raw) string {
		return strings.TrimSpace(strings.TrimSpace(prompt.Text()) + "\n" + line)
	}
	if manifest := v.suite.Manifest(); manifest != "" {
		if err := v.rewrite(manifest, func(settings jsonval.Raw) []change {
			return []change{{[]string{"system"}, extended(settings.Get("system"))}}
		}); err != nil {
			return err
		}
	}
	inCases := func(document jsonval.Raw) (changes []change) {
		objects(document, nil, func(c jsonval.Raw, path []string) bool {
			messages := c.Get("messages").Items()
			switch {
			case len(messages) == 0, c.Get("origin").Exists() && messages[len(messages)-1].Get("role").Text() == string(chat.Assistant):
			case messages[0].Get("role").Text() == string(chat.System) && messages[0].Get("content").IsString():
				changes = append(changes, change{append(path, "messages", "0", "content"), extended(messages[0].Get("content"))})
			case v.suite.Manifest() == "":
				list := []any{map[string]string{"role": string(chat.System), "content": line}}
				for _, message := range messages {
					list = append(list, jsontext.Value(message))
				}
				changes = append(changes, change{append(path, "messages"), list})
			}
			return true
		})
		return changes
	}
	for _, file := range v.suite.CaseFiles() {
		if err := v.rewrite(file, inCases); err != nil {
			return err
		}
	}
	return nil
}
