package main

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"toolmend/web/guard"
)

func TestRefusalsComeBeforeAnyFileIsMade(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(guard.TokenVariable, "")
	for args, want := range map[string]string{
		"--listen 0.0.0.0:0": guard.TokenVariable, "--listen :0": guard.TokenVariable, "--listen 8080": "127.0.0.1:8080",
		"--config absent.yaml": "absent.yaml", "--nope": "unknown flag", "extra": "extra",
		"--suite " + os.DevNull: "is a file", "--tools absent.json": "absent.json",
	} {
		// If a refusal were lost, the ended context would stop the server.
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		var stderr strings.Builder
		if code := runServer(ctx, strings.Fields(args), io.Discard, &stderr); code != exitBadInput || !strings.Contains(stderr.String(), want) {
			t.Errorf("%s: exit %d, %q", args, code, stderr.String())
		}
	}
	if files, _ := os.ReadDir("."); len(files) > 0 {
		t.Errorf("%s was made", files[0].Name())
	}
}

func TestVersion(t *testing.T) {
	var stdout strings.Builder
	if code := runServer(t.Context(), []string{"--version"}, &stdout, io.Discard); code != 0 || !strings.HasPrefix(stdout.String(), "server version v") {
		t.Errorf("exit %d, %q", code, stdout.String())
	}
}

// announced reads the address from the first line that a server prints.
func announced(t *testing.T, out io.Reader) string {
	t.Helper()
	line, err := bufio.NewReader(out).ReadString('\n')
	if err != nil {
		t.Fatalf("the server printed no address: %v", err)
	}
	return strings.Fields(line)[1]
}

func fetchAs(t *testing.T, address, token string) (status int, body string) {
	t.Helper()
	request, _ := http.NewRequest(http.MethodGet, address, nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		t.Error(err)
		return 0, ""
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func TestTheDemoLeavesNoFileAndATokenHoldsOnLoopback(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv(guard.TokenVariable, "secret")
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out, stdout := io.Pipe()
	exit := make(chan int)
	go func() {
		code := runServer(ctx, []string{"--demo", "--listen", "127.0.0.1:0"}, stdout, t.Output())
		stdout.Close()
		exit <- code
	}()
	root := announced(t, out)
	if status, _ := fetchAs(t, root, ""); status != http.StatusUnauthorized {
		t.Errorf("without the token: %d", status)
	}
	if status, page := fetchAs(t, root, "secret"); status != http.StatusOK || !strings.Contains(page, ">demo<") {
		t.Errorf("with the token: %d", status)
	}
	stop()
	if files, _ := os.ReadDir("."); <-exit != 0 || len(files) > 0 {
		t.Errorf("the server failed, or left %v", files)
	}
}

func TestShutdownLetsARequestFinish(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	closing := make(chan struct{})
	server := &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		stop()
		<-closing
		_, _ = io.WriteString(w, "finished")
	})}
	server.RegisterOnShutdown(func() { close(closing) })
	out, stdout := io.Pipe()
	served := make(chan error)
	go func() {
		served <- serve(ctx, []*service{{Name: "slow", Addr: "127.0.0.1:0", Server: server}}, stdout, slog.Default())
	}()
	if _, body := fetchAs(t, announced(t, out), ""); body != "finished" {
		t.Errorf("the request got %q", body)
	}
	if err := <-served; err != nil {
		t.Error(err)
	}
}

func TestABusyAddressIsNamed(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	var stdout strings.Builder
	err = serve(t.Context(), []*service{{Name: "dashboard", Addr: taken.Addr().String()}}, &stdout, slog.Default())
	if err == nil || !strings.Contains(err.Error(), taken.Addr().String()) || stdout.Len() > 0 {
		t.Errorf("got %v, and printed %q", err, stdout.String())
	}
}
