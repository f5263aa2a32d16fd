// Command ollama stands in for the sidecar in scripts/check-cluster.sh. Its
// scripted model calls ping, slowly enough for a shard to be killed midway.
package main

import (
	"log"
	"net/http"
	"os"
	"time"

	"toolmend/internal/backend/backendtest"
	"toolmend/internal/chat"
)

func main() {
	address := os.Getenv("OLLAMA_HOST")
	if len(os.Args) > 1 {
		// The startup probe.
		if _, err := http.Get("http://" + address + "/api/tags"); err != nil {
			log.Fatal(err)
		}
		return
	}
	pace := time.Tick(time.Second)
	log.Fatal(http.ListenAndServe(address, backendtest.Handler(func(backendtest.Request) backendtest.Response {
		<-pace
		log.Print("answered")
		return backendtest.Response{Reply: chat.Reply{Calls: []chat.Call{{Name: "ping", Arguments: "{}"}}}}
	})))
}
