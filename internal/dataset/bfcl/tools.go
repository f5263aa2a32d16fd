package bfcl

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"toolmend/internal/chat"
	"toolmend/internal/contract"
	"toolmend/internal/jsonval"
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

func typeOf(schema jsonval.Raw) string { return jsonTypes[strings.ToLower(schema.Get("type").Text())] }

func compileTools(functions []jsonval.Raw) (*contract.Set, error) {
	specs := make([]contract.Spec, len(functions))
	for i, function := range functions {
		specs[i].Tool = chat.Tool{Name: function.Get("name").Text(), Description: function.Get("description").Text()}
		if parameters := function.Get("parameters"); parameters.Exists() {
			specs[i].Parameters = json.RawMessage(jsonSchema(parameters))
		}
	}
	return contract.Compile(specs)
}

// jsonSchema rewrites a BFCL schema as JSON Schema, keeping the order in which a model reads it.
func jsonSchema(schema jsonval.Raw) string {
	return rewriteMembers(schema, func(keyword string, value jsonval.Raw) string {
		switch {
		case keyword == "type" && value.IsString():
			if kind := typeOf(schema); kind != "" {
				return `"` + kind + `"`
			}
			return ""
		case keyword == "optional", keyword == "required" && !value.IsArray():
			return ""
		case keyword == "enum" && !enumFits(schema):
			return ""
		case keyword == "items" && value.IsObject() && !enumFits(schema) && !value.Get("enum").Exists():
			return jsonSchema(withMember(value, "enum", schema.Get("enum")))
		case keyword == "items", keyword == "additionalProperties":
			return jsonSchema(value)
		case keyword == "properties":
			return rewriteMembers(value, func(_ string, property jsonval.Raw) string {
				if !property.IsObject() {
					return ""
				}
				return jsonSchema(property)
			})
		default:
			return string(value)
		}
	})
}

func withMember(object jsonval.Raw, key string, value jsonval.Raw) jsonval.Raw {
	members := strings.TrimSuffix(object.Verbatim(), "}")
	if members != "{" {
		members += ","
	}
	return slices.Concat(jsonval.Raw(members), jsonval.Quote(key), jsonval.Raw(":"), value, jsonval.Raw("}"))
}

// enumFits is false for an enum that no value of the schema's type could meet.
// BFCL never checks enums, and some that stand on an array are meant for its items.
func enumFits(schema jsonval.Raw) bool {
	values := schema.Get("enum").Items()
	return len(values) == 0 || slices.ContainsFunc(values, func(value jsonval.Raw) bool {
		switch typeOf(schema) {
		case "array":
			return value.IsArray()
		case "integer", "number":
			return jsontext.Value(value).Kind() == '0'
		case "boolean":
			return string(value) == "true" || string(value) == "false"
		case "string":
			return value.IsString()
		default:
			return true
		}
	})
}

// rewriteMembers replaces each member of an object, and drops those that become empty text.
func rewriteMembers(object jsonval.Raw, rewrite func(key string, value jsonval.Raw) string) string {
	if !object.IsObject() {
		return string(object)
	}
	var members []string
	object.Members(func(key string, value jsonval.Raw) {
		if text := rewrite(key, value); text != "" {
			members = append(members, string(jsonval.Quote(key))+":"+text)
		}
	})
	return "{" + strings.Join(members, ",") + "}"
}
