package contract

import (
	"slices"
	"strings"

	"toolmend/internal/chat"
)

// ViewOf is how tools reach one model, with or without a policy's reveal.
func ViewOf(model chat.ModelInfo, revealed bool) View {
	return View{Stripped: model.StripsSchemas, Revealed: revealed, DroppedKeywords: model.DroppedKeywords, DroppedParameters: model.DroppedParameters}
}

// WholeField stands in a Constraint's Keyword for a field that the model is not shown at all.
const WholeField = "field"

// dropByTemplate removes from a schema, in place, what the model's template does not render.
func (v View) dropByTemplate(schema *object, root bool) {
	for keyword := range strings.FieldsSeq(v.DroppedKeywords) {
		if keyword == chat.NonStringEnum && slices.ContainsFunc(schema.list("enum"), func(value any) bool { return value != nil && typeOf(value) != "string" }) {
			schema.remove("enum")
		} else if keyword != "properties" || !root {
			schema.remove(keyword)
		}
	}
	for name := range strings.FieldsSeq(v.DroppedParameters) {
		schema.object("properties").remove(name)
	}
	eachSubschema(schema, func(inner *object) { v.dropByTemplate(inner, false) })
}

// templateLosses lists, by field, what reaches the model's template and is then dropped.
func (t *Tool) templateLosses(view View) map[string][]Constraint {
	if view.DroppedKeywords == "" && view.DroppedParameters == "" {
		return nil
	}
	if known, ok := t.losses.Load(view); ok {
		return as[map[string][]Constraint](known)
	}
	losses := map[string][]Constraint{}
	given, rendered := t.shown(View{Stripped: view.Stripped, Revealed: view.Revealed}), t.shown(view)
	for _, field := range t.Fields(View{}) {
		before, after := given.Field(field.Field), rendered.Field(field.Field)
		lose := func(keyword, words string) {
			losses[field.Field] = append(losses[field.Field], Constraint{Keyword: keyword, Words: words, ByTemplate: true})
		}
		if before != nil && after == nil {
			lose(WholeField, describe(before.outline()))
			continue
		}
		had, has := before.outline(), after.outline()
		for _, keyword := range append([]string{"type", "enum"}, constraintKeywords...) {
			if had.has(keyword) && !has.has(keyword) && !descriptionStates(has.text("description"), had, keyword) {
				lose(keyword, describe(had))
			}
		}
	}
	t.losses.Store(view, losses)
	return losses
}

// templateHides says whether the template dropped what an issue breaks.
func (t *Tool) templateHides(view View, issue chat.Issue) bool {
	return issue.Kind != chat.KindUnknownField && slices.ContainsFunc(t.templateLosses(view)[issue.Field], func(lost Constraint) bool {
		return lost.Keyword == WholeField || issue.Kind != chat.KindMissing && issue.Kind != chat.KindRule &&
			(lost.Keyword == issue.Keyword || lost.Keyword == "anyOf" || lost.Keyword == "enum" && issue.Kind == chat.KindEnum)
	})
}
