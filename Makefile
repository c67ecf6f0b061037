# "make help" lists the targets; docs/development.md says more.

export CGO_ENABLED := 0
export VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)

CACHE := $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/operator-profiler
TOOLS := $(CACHE)/tools/bin
GO_TEST := go test -C test -count=1
FUZZTIME ?= 1m
# End-to-end tests mostly wait, so more of them run at once than there are cores.
E2E_PARALLEL ?= 6

.PHONY: build demo test race browser e2e release thirdparty thirdparty-soak matrix yama cgroup2 bench soak fuzz lint docs screenshot image push dist help

build: ## Build bin/profiler
	go build -ldflags "-X main.version=$(VERSION)" -o bin/profiler ./cmd/profiler

demo: build ## Watch a misbehaving operator on this machine (needs only Go)
	go build -o bin/demo-operator ./examples/demo-operator
	@echo "The dashboard is at http://$(or $(PROFILER_LISTEN),127.0.0.1:7070) and the operator's log in bin/demo.log. Ctrl-C ends the demo."
	@rm -rf bin/demo-data
	bin/profiler run --data-dir bin/demo-data -- sh -c 'exec bin/demo-operator 2>&1' >bin/demo.log

test: ## Run the product's tests (needs only Go)
	go test ./...

race: ## Run the product's tests under the race detector (needs a C compiler)
	CGO_ENABLED=1 go test -race -timeout 20m ./...

browser: node_modules ## Test the dashboard, in Node.js and in Chromium
	test/lab/install browser
	npm test
	$(GO_TEST) -timeout 20m ./browser/... $(TESTFLAGS)

e2e: ## Run the end-to-end tests in a real cluster
	test/lab/install e2e
	$(GO_TEST) -timeout 20m -v ./inspect $(TESTFLAGS)
	test/lab/with-cluster $(GO_TEST) -timeout 45m -parallel $(E2E_PARALLEL) -v ./e2e $(TESTFLAGS)

release: ## Check both programs, and the image, as installed from an archive and by go install
	test/lab/install e2e
	test/lab/with-cluster $(GO_TEST) -timeout 45m -v ./release $(TESTFLAGS)

thirdparty: ## Run the tests beside third-party operators
	test/lab/install thirdparty
	test/lab/with-cluster $(GO_TEST) -timeout 45m -parallel 5 -v ./thirdparty -skip TestSoak $(TESTFLAGS)

thirdparty-soak: ## Check that healthy third-party operators get no warning
	test/lab/install thirdparty
	test/lab/with-cluster $(GO_TEST) -timeout 0 -parallel 5 -v ./thirdparty -run TestSoak $(TESTFLAGS)

matrix: ## Test the memory reader on every supported release of Go, on amd64 and arm64
	test/lab/install matrix
	$(GO_TEST) -timeout 2h -v ./matrix $(TESTFLAGS)
	$(GO_TEST) -timeout 2h -v ./inspect -older $(TESTFLAGS)

yama: ## Test reading memory at each Yama ptrace_scope in QEMU, with and without the launcher
	test/lab/install yama
	$(GO_TEST) -timeout 30m -v ./yama $(TESTFLAGS)

# The tests that depend most on the cgroup. A -run in TESTFLAGS replaces them.
CGROUP2_TESTS := TestCgroupOfEachKindOfContainer|TestIncidentOfEachKind|TestAnsibleOperator|TestOOMRace/100MiBps
cgroup2: export KUBELAB_VM := 1
cgroup2: export KUBELAB_NAME := kubelab-vm
cgroup2: export KUBELAB_DIR := $(CACHE)/kubelab-vm
cgroup2: export E2E_CONTEXT :=
cgroup2: ## Run the pod tests on cgroup v2, where an OOM kill takes the whole container, in QEMU
	test/lab/install cgroup2
	test/lab/with-cluster $(GO_TEST) -timeout 4h -p 1 -parallel 1 -v ./e2e ./bench -run '$(CGROUP2_TESTS)' $(TESTFLAGS)

bench: ## Measure accuracy and cost, and fail on a missed target
	test/lab/install e2e
	test/lab/with-cluster $(GO_TEST) -timeout 3h -parallel 1 -v ./bench $(TESTFLAGS)

soak: ## Check that the profiler stays flat through 30 minutes of churn
	$(GO_TEST) -timeout 0 -v ./soak $(TESTFLAGS)

fuzz: ## Run each fuzz test for FUZZTIME
	hack/fuzz $(FUZZTIME)

# golangci-lint caches results by content but with absolute paths, so checkouts cannot share a cache.
lint: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache
lint: node_modules ## Check the Go, JavaScript and shell sources
	test/lab/install lint
	$(TOOLS)/golangci-lint run ./...
	cd test && $(TOOLS)/golangci-lint run ./...
	npm run lint
	npm run typecheck
	git grep -lE '^#(!/.*[/ ](ba)?sh| shellcheck shell=.*)$$' -- ':!*.go' ':!*.md' | xargs shellcheck -x

docs: ## Rewrite the parts of the docs that are generated from the code
	go test -run '^TestDocs' $$(git grep -l --untracked 'docgen\.Check(' -- '*_test.go' ':!test' | xargs dirname | sort -u | sed 's|^|./|') -update

screenshot: ## Draw docs/dashboard.png from the demo
	test/lab/install browser
	go run -C test ./browser/screenshot -o ../docs/dashboard.png

image: ## Build the Dockerfile as IMAGE with Docker, Podman or Buildah ("kubectl profiler push" needs none)
	hack/image build

push: ## Push that image
	hack/image push

dist: ## Build the release archives, their checksums and the krew manifest in dist/
	hack/dist

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "%-17s%s\n", $$1, $$2 }' Makefile

node_modules: package-lock.json
	npm ci --no-audit --no-fund
	@touch $@
