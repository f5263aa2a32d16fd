package contract

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp/syntax"
	"slices"
	"strings"
)

// maxRepeats bounds the counts that go into a grammar, which spells each repeat out.
const maxRepeats = 256

var grammarFormats = []string{"date-time", "date", "time", "uuid"}

// DecodingSchema is a self-contained object schema that llama.cpp's and
// Ollama's grammars accept. What they cannot express is left out, so decoded
// arguments must still be validated. With only, it holds just those top-level
// properties, all required.
func (t *Tool) DecodingSchema(only ...string) json.RawMessage {
	flat := flatten(t.root, maxSchemaDepth)
	flat.set("type", "object")
	if len(only) > 0 {
		liftBranchProperties(flat)
		properties := flat.object("properties").only(only...)
		for _, name := range only {
			if !properties.has(name) {
				properties.set(name, &object{})
			}
		}
		flat = objectOf("type", "object", "properties", properties, "required", anys(properties.names()))
	}
	if flat.has("anyOf") || flat.has("oneOf") {
		// Callers embed the result, and rely on its being one object.
		liftBranchProperties(flat)
	}
	return encodeOrdered(forGrammar(flat))
}

func forGrammar(value any) *object {
	flat := as[*object](value)
	if values := ownEnum(flat); len(values) > 0 {
		schema := flat.only("type")
		schema.set("enum", values)
		return schema
	}
	types := flat.texts("type")
	if types == nil {
		types = impliedTypes(flat)
	}
	// A grammar ignores whatever stands beside a union.
	branches := slices.Concat(flat.list("anyOf"), flat.list("oneOf"))
	if len(branches) > 0 && types == nil {
		return objectOf("anyOf", mapped(branches, func(branch any) any { return forGrammar(branch) }))
	}
	typed := mapped(types, func(name string) any { return typeForGrammar(flat, name) })
	switch len(typed) {
	case 0:
		return &object{}
	case 1:
		return as[*object](typed[0])
	default:
		return objectOf("anyOf", typed)
	}
}

func typeForGrammar(flat *object, jsonType string) *object {
	schema := objectOf("type", jsonType)
	keep := func(limit int64, keywords ...string) {
		for _, keyword := range keywords {
			if bound := rational(flat.get(keyword)); bound != nil && bound.IsInt() && bound.Num().CmpAbs(big.NewInt(limit)) <= 0 {
				schema.set(keyword, json.Number(bound.Num().String()))
			}
		}
	}
	switch jsonType {
	case "integer":
		keep(1<<31-1, "minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum")
	case "string":
		if format := flat.text("format"); slices.Contains(grammarFormats, format) {
			schema.set("format", format)
		} else if pattern := patternForGrammar(flat.text("pattern")); pattern != "" {
			schema.set("pattern", pattern)
		} else {
			keep(maxRepeats, "minLength", "maxLength")
		}
	case "array":
		if prefix := flat.list("prefixItems"); prefix != nil {
			schema.set("prefixItems", mapped(prefix, func(item any) any { return forGrammar(item) }))
		} else {
			schema.set("items", forGrammar(flat.get("items")))
			keep(maxRepeats, "minItems", "maxItems")
		}
	case "object":
		membersForGrammar(flat, schema)
	}
	return schema
}

func membersForGrammar(flat, schema *object) {
	liftBranchProperties(flat)
	extra := flat.object("additionalProperties")
	if !flat.has("properties") && !flat.has("required") && extra == nil {
		return
	}
	properties := &object{}
	for name, property := range flat.object("properties").all() {
		if !allowsNothing(as[*object](property)) {
			properties.set(name, forGrammar(property))
		}
	}
	for _, name := range flat.texts("required") {
		if !properties.has(name) {
			properties.set(name, forGrammar(extra))
		}
	}
	schema.set("properties", properties)
	if required := flat.list("required"); len(required) > 0 {
		schema.set("required", required)
	}
	if extra != nil {
		schema.set("additionalProperties", forGrammar(extra))
	} else {
		schema.set("additionalProperties", flat.get("additionalProperties") == true || flat.has("patternProperties"))
	}
}

// patternForGrammar respells a pattern in the subset that the grammar compiler
// reads (anchored, with plain classes and no \d), or gives "".
func patternForGrammar(source string) string {
	parts, start, end := anchored(source)
	spelled := mapped(parts, spellForGrammar)
	if !start || !end || len(parts) == 0 || slices.Contains(spelled, "") {
		return ""
	}
	return "^" + strings.Join(spelled, "") + "$"
}

func spellForGrammar(re *syntax.Regexp) string {
	subs := mapped(re.Sub, spellForGrammar)
	if slices.Contains(subs, "") || re.Max > maxRepeats || re.Min > maxRepeats {
		return ""
	}
	switch re.Op {
	case syntax.OpLiteral:
		characters := mapped(re.Rune, func(r rune) string { return spellClass([]rune{r, r}) })
		if re.Flags&syntax.FoldCase != 0 || slices.Contains(characters, "") {
			return ""
		}
		return strings.Join(characters, "")
	case syntax.OpCharClass:
		return spellClass(re.Rune)
	case syntax.OpConcat, syntax.OpCapture:
		return strings.Join(subs, "")
	case syntax.OpAlternate:
		return "(" + strings.Join(subs, "|") + ")"
	case syntax.OpStar, syntax.OpPlus, syntax.OpQuest, syntax.OpRepeat:
		if re.Sub[0].Op != syntax.OpCharClass {
			return "(" + subs[0] + ")" + quantifier(re)
		}
		return subs[0] + quantifier(re)
	default:
		return ""
	}
}

func quantifier(re *syntax.Regexp) string {
	switch {
	case re.Op != syntax.OpRepeat:
		return map[syntax.Op]string{syntax.OpStar: "*", syntax.OpPlus: "+", syntax.OpQuest: "?"}[re.Op]
	case re.Min == re.Max:
		return fmt.Sprintf("{%d}", re.Min)
	case re.Max < 0:
		return fmt.Sprintf("{%d,}", re.Min)
	default:
		return fmt.Sprintf("{%d,%d}", re.Min, re.Max)
	}
}

// spellClass takes printable ASCII only, and nothing that would need an escape
// in a class or in a JSON string: the grammar writes its matches out unescaped.
func spellClass(ranges []rune) string {
	var class, hyphen string
	for span := range slices.Chunk(ranges, 2) {
		low, high := span[0], span[1]
		if low < ' ' || high > '~' || strings.ContainsAny(characters(string(span)), `"\[]^`) {
			return ""
		}
		if low == '-' {
			low, hyphen = low+1, "-"
		} else if high == '-' {
			high, hyphen = high-1, "-"
		}
		if low == high {
			class += string(low)
		} else if low < high {
			class += string(low) + "-" + string(high)
		}
	}
	switch class += hyphen; {
	case class == "":
		return ""
	case len(class) == 1 && !strings.ContainsAny(class, ".*+?(){}|$"):
		return class
	default:
		return "[" + class + "]"
	}
}
