package demo

import (
	"io/fs"
	"reflect"
	"testing"

	"toolmend/datasets"
	"toolmend/internal/record"
	"toolmend/internal/store"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// The demo must show the rates that the models really had.
func TestTheDemoShowsTheRecordedRates(t *testing.T) {
	ctx := t.Context()
	demo, recorded := must(store.OpenMemory()), must(store.OpenMemory())
	defer demo.Close()
	defer recorded.Close()
	for range 2 {
		if err := Load(ctx, demo); err != nil {
			t.Fatal(err)
		}
	}
	models := map[string]bool{}
	for _, path := range must(fs.Glob(datasets.FS, "recordings/*.bundle")) {
		id := must(recorded.Merge(ctx, must(datasets.FS.Open(path)))).RunID
		run, source := must(demo.FindRun(ctx, id)), must(recorded.FindRun(ctx, id))
		if run.Status != record.Complete || !run.RecordedAt.Equal(source.StartedAt) || !run.StartedAt.Equal(source.StartedAt) {
			t.Errorf("%s is %s, recorded at %s", path, run.Status, run.RecordedAt)
		}
		got, want := must(demo.Results(ctx, id, record.AllCases)), must(recorded.Results(ctx, id, record.AllCases))
		for i := range want {
			models[want[i].Model] = true
			if !reflect.DeepEqual(got[i].Headline, want[i].Headline) || !reflect.DeepEqual(got[i].Fields, want[i].Fields) {
				t.Errorf("%s: the rates of %s under %s differ from the recorded ones", path, want[i].Model, want[i].Policy)
			}
		}
	}
	if len(must(demo.CaptureGroups(ctx, store.CaptureFilter{}))) == 0 {
		t.Error("the inbox is empty")
	}
	if len(models) < 2 {
		t.Errorf("the demo has only %v", models)
	}
}
