//go:build unix

package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"toolmend/internal/jsonval"
)

const (
	loggedCalls = 20_000
	// One logged call in failEvery is invalid.
	failEvery = 10
)

// importLog measures eval import on a log of OpenAI requests and responses.
func (b bench) importLog() error {
	log := filepath.Join(b.scratch, "log.jsonl")
	if err := writeLog(log); err != nil {
		return err
	}
	var cpu, wall []time.Duration
	var peaks []float64
	for round := range rounds {
		used, err := measure(exec.Command(b.eval, "import", log, "--json", "--out", filepath.Join(b.scratch, fmt.Sprint(round, ".jsonl"))))
		if err != nil {
			return err
		}
		if found := jsonval.Raw(used.stdout).Get("cases", "found").Int(); found != loggedCalls/failEvery {
			return fmt.Errorf("the import found %d failures, not %d", found, loggedCalls/failEvery)
		}
		cpu, wall, peaks = append(cpu, used.cpu/loggedCalls), append(wall, used.wall/loggedCalls), append(peaks, used.peakMB)
	}
	fmt.Printf("eval import: %.3f ms CPU and %.3f ms wall time a logged call, peak %.1f MB\n",
		median(cpu).Seconds()*1000, median(wall).Seconds()*1000, median(peaks))
	return nil
}

func writeLog(path string) error {
	written, err := os.ReadFile(toolsFile)
	if err != nil {
		return err
	}
	var tools bytes.Buffer
	if err := json.Compact(&tools, written); err != nil {
		return err
	}
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	log := bufio.NewWriter(file)
	for i := range loggedCalls {
		fmt.Fprintf(log, `{"request":{"model":"instant","tools":%s,"messages":[{"role":"user","content":"`+prompt+`"}]},`, &tools, i)
		fmt.Fprintf(log, `"response":{"id":"chatcmpl-%[1]d","created":1772000000,"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant",`+
			`"tool_calls":[{"id":"call_%09[1]d","type":"function","function":{"name":"book_meeting","arguments":%[2]q}}]}}]}}`+"\n", i, arguments(i%failEvery != 0))
	}
	return log.Flush()
}
