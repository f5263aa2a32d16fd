package web

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"toolmend/internal/backend"
	"toolmend/internal/config"
	"toolmend/internal/grade"
	"toolmend/internal/jsonval"
	"toolmend/internal/loop"
)

// tryForm is the choice of a model and a policy, and the result once it has been tried.
type tryForm struct {
	// models are the only ones that a request may have the server call.
	models, policies []string
	model, policy    string
	result           *tryResult
}

type tryResult struct {
	transcript loop.Transcript
	grade      grade.Grade
	reason     string
	// againstPinned is false where the form's expectation is not, or not yet, the suite's.
	againstPinned bool
}

// newTryForm starts on the file's defaults, and among those on the model of the capture.
func newTryForm(file config.File, values params, captured string) tryForm {
	form := tryForm{models: slices.Clone(file.Defaults.Models), policies: file.PolicyNames(), policy: config.DefaultPolicy}
	for _, name := range slices.Sorted(maps.Keys(file.Models)) {
		if !slices.Contains(form.models, name) {
			form.models = append(form.models, name)
		}
	}
	bare := func(name string) string { return strings.TrimSuffix(strings.TrimPrefix(name, "openai:"), ":latest") }
	for i, name := range form.models[:cmp.Or(len(file.Defaults.Models), len(form.models))] {
		if i == 0 || bare(name) == bare(captured) {
			form.model = name
		}
	}
	if len(file.Defaults.Policies) > 0 {
		form.policy = file.Defaults.Policies[0]
	}
	form.model, form.policy = cmp.Or(values.get("model"), form.model), cmp.Or(values.get("policy"), form.policy)
	return form
}

// modelQueues let each model take one try at a time, so that one which hangs holds up no other.
type modelQueues struct{ slots sync.Map }

func (q *modelQueues) of(model string) chan struct{} {
	slot, _ := q.slots.LoadOrStore(model, make(chan struct{}, 1))
	return slot.(chan struct{})
}

func (s *site) tryCapture(c echo.Context, page *groupPage) error {
	ctx, form := c.Request().Context(), &page.try
	policy, err := s.Config.Policy(form.policy)
	if err != nil || !slices.Contains(form.models, form.model) {
		return s.showProblem(c, page, http.StatusBadRequest, errors.New("choose a model and a policy that toolmend.yaml configures"))
	}
	_, run, err := page.pin()
	if err != nil {
		return s.showProblem(c, page, http.StatusBadRequest, err)
	}
	slot := s.tries.of(form.model)
	select {
	case slot <- struct{}{}:
		defer func() { <-slot }()
	case <-ctx.Done():
		return ctx.Err()
	}
	healing, err := loop.New(policy, form.model, run.Tools, backend.Connector(ctx, s.Config, backend.Connection{}))
	if err != nil {
		return s.showProblem(c, page, http.StatusBadGateway, fmt.Errorf("%s cannot be used: %w", form.model, err))
	}
	healing.Clock = run.Clock()
	conversation, recorded := run.Split()
	form.result = &tryResult{
		transcript:    healing.Run(ctx, conversation, recorded),
		againstPinned: page.pinned != nil && jsonval.Encode(page.pinned.Expect) == jsonval.Encode(run.Expect),
	}
	form.result.grade, form.result.reason = grade.Trial(run, form.result.transcript)
	return s.showGroup(c, page)
}
