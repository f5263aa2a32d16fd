package bfcl

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
)

// jsonTypes translates the Python, Java and JavaScript type names, in lower
// case. Any other name, such as "any", constrains nothing.
var jsonTypes = map[string]string{
	"object": "object", "dict": "object", "hashmap": "object", "hashtable": "object", "map": "object",
	"array": "array", "tuple": "array", "list": "array", "arraylist": "array", "set": "array", "queue": "array", "stack": "array",
	"integer": "integer", "int": "integer", "byte": "integer", "short": "integer", "long": "integer", "bigint": "integer",
	"number": "number", "float": "number", "double": "number",
	"string": "string", "str": "string", "char": "string",
	"boolean": "boolean", "bool": "boolean",
}

func typeOf(schema gjson.Result) string { return jsonTypes[strings.ToLower(schema.Get("type").Str)] }

func compileTools(functions []gjson.Result) (*contract.Set, error) {
	specs := make([]contract.Spec, len(functions))
	for i, function := range functions {
		specs[i].Tool = chat.Tool{Name: function.Get("name").Str, Description: function.Get("description").Str}
		if parameters := function.Get("parameters"); parameters.Exists() {
			specs[i].Parameters = json.RawMessage(jsonSchema(parameters))
		}
	}
	return contract.Compile(specs)
}

// jsonSchema rewrites a BFCL schema as JSON Schema, keeping the order in which a model reads it.
func jsonSchema(schema gjson.Result) string {
	return rewriteMembers(schema, func(keyword string, value gjson.Result) string {
		switch {
		case keyword == "type" && value.Type == gjson.String:
			if kind := typeOf(schema); kind != "" {
				return `"` + kind + `"`
			}
			return ""
		case keyword == "optional", keyword == "required" && !value.IsArray():
			return ""
		case keyword == "enum" && !enumFits(schema):
			return ""
		case keyword == "items" && value.IsObject() && !enumFits(schema) && !value.Get("enum").Exists():
			return jsonSchema(gjson.Get("["+value.Raw+`,{"enum":`+schema.Get("enum").Raw+"}]", "@join"))
		case keyword == "items", keyword == "additionalProperties":
			return jsonSchema(value)
		case keyword == "properties":
			return rewriteMembers(value, func(_ string, property gjson.Result) string {
				if !property.IsObject() {
					return ""
				}
				return jsonSchema(property)
			})
		default:
			return value.Raw
		}
	})
}

// enumFits is false for an enum that no value of the schema's type could meet.
// BFCL never checks enums, and some that stand on an array are meant for its items.
func enumFits(schema gjson.Result) bool {
	values := schema.Get("enum").Array()
	return len(values) == 0 || slices.ContainsFunc(values, func(value gjson.Result) bool {
		switch typeOf(schema) {
		case "array":
			return value.IsArray()
		case "integer", "number":
			return value.Type == gjson.Number
		case "boolean":
			return value.IsBool()
		case "string":
			return value.Type == gjson.String
		default:
			return true
		}
	})
}

// rewriteMembers replaces each member of an object, and drops those that become empty text.
func rewriteMembers(object gjson.Result, rewrite func(key string, value gjson.Result) string) string {
	if !object.IsObject() {
		return object.Raw
	}
	var members []string
	for key, value := range object.ForEach {
		if text := rewrite(key.Str, value); text != "" {
			members = append(members, key.Raw+":"+text)
		}
	}
	return "{" + strings.Join(members, ",") + "}"
}
