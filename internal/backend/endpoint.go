package backend

import (
	"net/http"
	"net/url"
	"strings"
)

// Endpoint is where a model is served, for passing on the requests of a user's agent.
type Endpoint struct {
	// Model is the model's name at the server.
	Model string
	// Transport adds the server's credentials.
	Transport http.RoundTripper
	// root is above Ollama's /api, and v1 the base of OpenAI's API.
	root, v1 *url.URL
}

// Resolve maps a path of Ollama's API, or one under /v1, to the server.
func (e Endpoint) Resolve(request *url.URL) *url.URL {
	target := *e.root
	path, isV1 := strings.CutPrefix(request.Path, "/v1/")
	if isV1 {
		target = *e.v1
	}
	target.Path, target.RawQuery = target.Path+"/"+strings.TrimPrefix(path, "/"), request.RawQuery
	return &target
}

func (o *ollama) Endpoint() Endpoint {
	v1 := *o.base
	v1.Path += "/v1"
	return Endpoint{o.model, o.client.Transport, o.base, &v1}
}

func (o *openAI) Endpoint() Endpoint {
	return Endpoint{o.model, o.client.Transport, o.root.base, o.base}
}
