# The demo operator's image. From the repository's root:
#
#   CGO_ENABLED=0 GOOS=linux go build -o deploy/example ./examples/demo-operator
#   docker build -t registry.example.com/demo-operator:v1 deploy/example
FROM scratch
COPY demo-operator /demo-operator
USER 65532:65532
ENTRYPOINT ["/demo-operator"]
