FROM golang:1.26-alpine AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=""
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X toolmend/internal/program.release=${VERSION}" -o /out/ ./cmd/...

# Alpine has the shell with which a Kubernetes Job works out its shard.
FROM alpine:3.22
COPY --from=build /out/eval /out/server /usr/local/bin/
RUN mkdir /data && chown 65532:65532 /data
USER 65532:65532
WORKDIR /data
VOLUME /data
EXPOSE 8080
# Off loopback the dashboard starts only with TOOLMEND_TOKEN set.
CMD ["/usr/local/bin/server", "--listen", "0.0.0.0:8080"]
