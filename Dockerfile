# "kubectl profiler push" builds the same image without a container engine: keep internal/image in step.
#
# The builder needs Go, a shell and CA certificates. It runs on the build
# machine's own architecture and cross-compiles, so no emulator is needed.
ARG BUILDER_IMAGE=docker.io/library/golang:1.26
FROM --platform=$BUILDPLATFORM $BUILDER_IMAGE AS builder

WORKDIR /src
COPY go.mod go.sum ./
COPY cmd cmd
COPY internal internal
COPY pkg pkg
COPY web web

ARG TARGETOS
ARG TARGETARCH
ARG VERSION=dev
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH \
    go build -ldflags "-s -w -X main.version=$VERSION" -o /image/profiler ./cmd/profiler

# The sidecar runs as the operator's UID, whichever that is, and when
# attached it has no volume: so anyone may write to /data.
# Kubelet passes on only the UID of USER, and the runtime looks its GID up in
# /etc/passwd. These lines give the sidecar the GID of a distroless operator.
RUN mkdir -m 1777 /image/data && \
    mkdir -p /image/etc/ssl/certs && \
    printf 'nonroot:x:65532:65532::/:\nnobody:x:65534:65534::/:\n' >/image/etc/passwd && \
    cp /etc/ssl/certs/ca-certificates.crt /image/etc/ssl/certs/

FROM scratch
LABEL org.opencontainers.image.title="operator-profiler" \
      org.opencontainers.image.licenses="Apache-2.0"
COPY --from=builder /image/ /
ENV HOME=/data PROFILER_DATA_DIR=/data
USER 65532:65532
ENTRYPOINT ["/profiler"]
CMD ["watch"]
