package store_test

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"testing"

	"toolmend/internal/record"
	"toolmend/internal/record/bundle"
	"toolmend/internal/store"
	"toolmend/internal/store/storetest"
)

// Whatever is pushed is either refused as a bad bundle, or can be read again.
func FuzzMerge(f *testing.F) {
	data := play(storetest.Size{Cases: 5}, 1).shard(5, 5).bundle(f)
	f.Add(must(io.ReadAll(must(gzip.NewReader(bytes.NewReader(data))))))
	f.Fuzz(func(t *testing.T, data []byte) {
		if _, err := bundle.NewReader(bytes.NewReader(data)); err != nil {
			return
		}
		st := must(store.OpenMemory())
		defer st.Close()
		merged, err := st.Merge(t.Context(), bytes.NewReader(data))
		if errors.Is(err, bundle.ErrInvalid) {
			return
		}
		check(t, err)
		must(st.Results(t.Context(), merged.RunID, record.AllCases))
		must(st.ListTrials(t.Context(), store.TrialFilter{}, 0, 0))
		merge(t, st, export(t, st, merged.RunID))
	})
}
