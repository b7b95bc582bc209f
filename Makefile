GO ?= go
VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
COMMIT ?= $(shell git rev-parse --short HEAD 2>/dev/null || echo unknown)
LDFLAGS = -s -w -X leather/internal/base/version.version=$(VERSION) -X leather/internal/base/version.commit=$(COMMIT)
TESTFLAGS ?=
# The tests of the real binary take longer than go test allows by default, on a slow machine or with -race.
TIMEOUT = -timeout 30m

PREFIX ?= /usr/local
# Not every shell expands the ~ in PREFIX=~/.local.
ROOT = $(DESTDIR)$(patsubst ~/%,$(HOME)/%,$(PREFIX))
PLATFORMS ?= linux/amd64 linux/arm64 linux/arm darwin/amd64 darwin/arm64
DISTFLAGS ?= -trimpath
SHA256 = $(if $(shell command -v sha256sum),sha256sum,shasum -a 256)

# What the tests and the linter need besides Go is installed here.
TOOLS = $(CURDIR)/.tools
LINT_VERSION = v2.15.0
LINT = $(TOOLS)/golangci-lint-$(LINT_VERSION)/golangci-lint
RUFF_VERSION = 0.17.8
RUFF = $(TOOLS)/ruff-$(RUFF_VERSION)/bin/ruff
PEERS = $(TOOLS)/peers
OPENAI_SDKS = $(PEERS)/openai/python/installed $(PEERS)/openai/node_modules
REAL = $(TOOLS)/real
LLAMA_CPP_VERSION = 9222
OLLAMA_VERSION = 0.24.0
WEIGHTS_URL = https://huggingface.co/HuggingFaceTB/SmolLM2-135M-Instruct/resolve/main
WEIGHTS = $(addprefix $(REAL)/weights/,config.json generation_config.json special_tokens_map.json \
	tokenizer.json tokenizer_config.json model.safetensors)
LINT_JS = $(TOOLS)/lint-js
KUBECTL := $(or $(shell command -v kubectl),$(TOOLS)/kubectl/bin/kubectl)
# The MCP conformance suite and eslint need Node.js 22. NODE is empty if the one on PATH will do.
NODE := $(shell node -e 'process.exit(+(parseInt(process.versions.node) < 22))' 2>/dev/null || echo $(TOOLS)/node/bin/node)
NODE_PATH_PREFIX = $(if $(NODE),$(dir $(NODE)):)

.PHONY: build run test test-all test-race lint lint-js clean

build:
	CGO_ENABLED=0 $(GO) build -ldflags '$(LDFLAGS)' -o bin/ ./cmd/...

run: build
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/first-run.sh

.PHONY: example new-example
example: build
	@PATH="$(CURDIR)/bin:$$PATH" sh examples/run.sh "$$NAME"

new-example:
	@case "$$NAME" in ""|*[!a-z0-9-]*) echo "name it in a-z, 0-9 and dashes: make new-example NAME=mine" >&2; exit 2;; esac
	@mkdir examples/$$NAME
	@for file in examples/minimal/*; do sed "s/minimal/$$NAME/g" $$file > examples/$$NAME/$${file##*/}; done
	@echo "Wrote examples/$$NAME. Run it with: make example NAME=$$NAME"

.PHONY: share install dist test-dist
share:
	rm -rf bin/share
	CGO_ENABLED=0 $(GO) run ./internal/dev/manual -share bin/share

install: build share
	umask 022 && mkdir -p "$(ROOT)/bin"
	install -m 755 bin/leather bin/shell-mcp "$(ROOT)/bin"
	@umask 022 && find bin/share -type f | while read -r file; do \
		to="$(ROOT)/$${file#bin/}" && mkdir -p "$${to%/*}" && install -m 644 "$$file" "$$to" || exit; \
	done

# Writes an archive for each of PLATFORMS, and SHA256SUMS, to dist. GOARM=6 runs on every Raspberry Pi.
dist: share
	rm -rf dist
	@set -e; for platform in $(PLATFORMS); do \
		os=$${platform%/*} arch=$${platform#*/}; name=leather-$(subst /,-,$(VERSION))-$$os-$$arch; \
		echo "dist/$$name.tar.gz"; \
		mkdir -p dist/$$name; \
		CGO_ENABLED=0 GOOS=$$os GOARCH=$$arch GOARM=6 $(GO) build $(DISTFLAGS) -ldflags '$(LDFLAGS)' -o dist/$$name/bin/ ./cmd/...; \
		cp -R bin/share README.md docs examples manifests dist/$$name; \
		rm dist/$$name/examples/*.go dist/$$name/manifests/*.go; \
		chmod -R a+rX,go-w dist/$$name; \
		tar --owner=0 --group=0 -C dist -czf dist/$$name.tar.gz $$name; \
		rm -r dist/$$name; \
	done
	cd dist && $(SHA256) *.tar.gz > SHA256SUMS

# Replaces dist with this machine's archive, and follows the README from that archive and from a clone.
test-dist:
	$(MAKE) dist PLATFORMS=$$($(GO) env GOHOSTOS)/$$($(GO) env GOHOSTARCH) DISTFLAGS=
	cd dist && $(SHA256) -c SHA256SUMS
	sh .ci/try-install dist/*.tar.gz

# Rewrites docs/reference and manifests/schemas from the code.
.PHONY: docs
docs:
	CGO_ENABLED=0 $(GO) run ./internal/dev/manual

test:
	$(GO) test $(TIMEOUT) $(TESTFLAGS) ./...

# Adds the tests against real MCP servers, which need Node.js, npm and Python, and those with kubectl and Chromium.
test-all: $(PEERS)/node_modules $(PEERS)/python/installed $(OPENAI_SDKS) $(KUBECTL)
	PATH="$(NODE_PATH_PREFIX)$$PATH:$(dir $(KUBECTL))" LEATHER_TEST_PEERS=$(PEERS) $(GO) test $(TIMEOUT) $(TESTFLAGS) -tags peers ./...

# Measures the binary against its targets. BENCH="idle reload" picks scenarios; see docs/performance.md.
.PHONY: bench
bench: build $(if $(filter bill-real,$(BENCH)),real-model)
	LEATHER_TEST_REAL=$(REAL) $(GO) run ./internal/dev/bench $(BENCH)

PACKAGES ?= ./...
test-race:
	CGO_ENABLED=1 $(GO) test $(TIMEOUT) $(TESTFLAGS) -race $(PACKAGES)

# An input that fails is kept in its package's testdata/fuzz. Commit it with the fix.
FUZZTIME ?= 15s
.PHONY: fuzz
fuzz:
	@grep -ro --include='*_test.go' '^func Fuzz[A-Za-z]*' . | sed 's|/[^/]*:func | |' | while read -r package target; do \
		$(GO) test $(TESTFLAGS) $$package -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 20x || exit 1; \
	done

lint: $(LINT) $(RUFF) lint-js
	$(RUFF) check --no-cache .
	$(GO) vet -tags peers,real ./...
	$(LINT) run --build-tags peers,real ./...

lint-js: $(LINT_JS)/node_modules
	PATH="$(NODE_PATH_PREFIX)$$PATH" NODE_PATH=$< $</.bin/eslint --config internal/serve/ui/eslint.config.cjs --max-warnings 0 .
	PATH="$(NODE_PATH_PREFIX)$$PATH" $</.bin/tsc --project internal/serve/ui

$(LINT_JS)/node_modules: internal/serve/ui/package.json | $(NODE)
	mkdir -p $(LINT_JS)
	cp $< $(LINT_JS)/
	cd $(LINT_JS) && PATH="$(NODE_PATH_PREFIX)$$PATH" npm install --no-audit --no-fund --ignore-scripts
	touch $@

$(RUFF):
	python3 -m venv --clear $(TOOLS)/ruff-$(RUFF_VERSION)
	$(@D)/pip install -q ruff==$(RUFF_VERSION)

$(LINT):
	GOBIN=$(dir $(LINT)) $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)

# The Python SDK's first major version has habits of its own over HTTP.
$(PEERS)/python/installed: mcp/testdata/peers/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

$(PEERS)/node_modules: mcp/testdata/peers/package.json | $(NODE)
	mkdir -p $(PEERS)
	cp $< $(PEERS)/
	cd $(PEERS) && PATH="$(NODE_PATH_PREFIX)$$PATH" npm install --no-audit --no-fund --ignore-scripts
	touch $@

$(PEERS)/openai/python/installed: cmd/leather/testdata/openai/requirements.txt
	python3 -m venv --clear $(@D)
	$(@D)/bin/pip install -q -r $<
	touch $@

$(PEERS)/openai/node_modules: cmd/leather/testdata/openai/package.json | $(NODE)
	mkdir -p $(@D)
	cp $< $(@D)/
	cd $(@D) && PATH="$(NODE_PATH_PREFIX)$$PATH" npm install --no-audit --no-fund --ignore-scripts
	touch $@

$(TOOLS)/kubectl/bin/kubectl:
	@command -v micromamba >/dev/null || { echo "install kubectl (Debian: kubernetes-client), or micromamba to fetch it" >&2; exit 1; }
	micromamba create -qy -p $(TOOLS)/kubectl -c conda-forge kubernetes-client

$(TOOLS)/node/bin/node:
	@command -v micromamba >/dev/null || { echo "install Node.js 22 or later, or micromamba to fetch it" >&2; exit 1; }
	micromamba create -qy -p $(TOOLS)/node -c conda-forge 'nodejs=22'

# The tests start their own PostgreSQL, so only its programs are needed.
.PHONY: postgresql test-postgres
test-all: postgresql
postgresql:
	@command -v initdb >/dev/null || ls /usr/lib/postgresql/*/bin/initdb >/dev/null 2>&1 || test -x "$$(pg_config --bindir 2>/dev/null)/initdb" || { \
		command -v apt-get >/dev/null || { echo "install PostgreSQL 14 or later, with initdb on PATH" >&2; exit 1; }; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -q && $$sudo apt-get install -qy --no-install-recommends postgresql; }

# The tests start their own mail servers too.
.PHONY: mail-servers
test-all test-postgres: mail-servers
mail-servers:
	@test -x /usr/lib/dovecot/imap && /usr/bin/python3 -c 'import aiosmtpd' 2>/dev/null || { \
		command -v apt-get >/dev/null || { echo "install Dovecot 2.3, and aiosmtpd for /usr/bin/python3" >&2; exit 1; }; \
		sudo=$$([ "$$(id -u)" = 0 ] || echo sudo); \
		$$sudo apt-get update -q && $$sudo apt-get install -qy --no-install-recommends dovecot-imapd python3-aiosmtpd openssl; }

# Runs the stories and the other tests of the real binary with every store on PostgreSQL.
test-postgres: postgresql $(PEERS)/node_modules $(OPENAI_SDKS) $(KUBECTL)
	PATH="$(NODE_PATH_PREFIX)$$PATH:$(dir $(KUBECTL))" LEATHER_TEST_PEERS=$(PEERS) LEATHER_TEST_STORE=postgres $(GO) test -count=1 $(TIMEOUT) $(TESTFLAGS) -tags peers ./cmd/leather

# Runs the real binary against llama.cpp and Ollama, with a small model.
.PHONY: test-real real-model
test-real: real-model $(REAL)/templates/node_modules $(PEERS)/openai/python/installed
	LEATHER_TEST_PEERS=$(PEERS) LEATHER_TEST_REAL=$(REAL) $(GO) test -count=1 $(TIMEOUT) -tags real -run '^TestRealModel' $(TESTFLAGS) ./cmd/leather

real-model: $(REAL)/models/imported

$(REAL)/models/imported: $(REAL)/llama.cpp/$(LLAMA_CPP_VERSION) $(REAL)/ollama/$(OLLAMA_VERSION) $(WEIGHTS) \
		internal/dev/realmodel/import.go internal/dev/realmodel/tools.gotmpl
	LEATHER_TEST_REAL=$(REAL) $(GO) run ./internal/dev/realmodel/import
	touch $@

# Each server has a prefix of its own, because Ollama crashes if it finds llama.cpp's libraries.
$(REAL)/llama.cpp/$(LLAMA_CPP_VERSION) $(REAL)/ollama/$(OLLAMA_VERSION):
	@command -v micromamba >/dev/null || { echo "install micromamba, to fetch llama.cpp and Ollama" >&2; exit 1; }
	rm -rf $(@D)
	micromamba create -qy -p $(@D) --override-channels -c conda-forge '$(notdir $(@D))=$(@F)=cpu*'
	touch $@

$(WEIGHTS):
	@command -v curl >/dev/null || { echo "install curl, to fetch the model" >&2; exit 1; }
	curl -fsSL --retry 3 --create-dirs -o $@.part $(WEIGHTS_URL)/$(@F)
	mv $@.part $@

$(REAL)/templates/node_modules: internal/dev/realmodel/package.json | $(NODE)
	mkdir -p $(@D)
	cp $< $(@D)/
	cd $(@D) && PATH="$(NODE_PATH_PREFIX)$$PATH" npm install --no-audit --no-fund --ignore-scripts
	touch $@

clean:
	rm -rf bin dist .state .tools
