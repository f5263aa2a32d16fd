package contract

import "fmt"

// WithDescription gives a field, or the tool itself for "", another description.
// What the schema accepts stays as it is.
func (s Spec) WithDescription(field, text string) (Spec, error) {
	if field == "" {
		s.Description = text
		return s, nil
	}
	tool, err := compileTool(Spec{Tool: s.Tool})
	if err != nil {
		return s, err
	}
	node := tool.root.Field(field)
	if node == nil {
		return s, fmt.Errorf("%s: %w", s.Name, tool.noField(field))
	}
	node.setDescription(text)
	s.Parameters = encodeOrdered(tool.root.source)
	return s, nil
}

// setDescription edits the schema as written: each declaration, where a field has several.
func (n *Node) setDescription(text string) {
	if source, ok := n.source.(*object); ok {
		source.set("description", text)
	} else if n.source == nil {
		for _, declaration := range n.sameValue {
			declaration.setDescription(text)
		}
	}
}
