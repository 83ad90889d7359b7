TOOLS := $(CURDIR)/.tools
AGENTS := @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.4 @google/gemini-cli@0.72.0 opencode-ai@1.19.6
LINTER := github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.16.0
PREFIX ?= $(HOME)/.local
export RAPID_SEED ?= 1

.PHONY: build share install release demo docs picture test test-slow test-agents test-stress test-unattended lint retrieval bench

build:
	go build -o bin/git-kstrl ./cmd/git-kstrl

# The program, its manual page and its completions, as a package has them below /usr.
share: build
	mkdir -p $(addprefix bin/share/,man/man1 bash-completion/completions zsh/site-functions fish/vendor_conf.d)
	bin/git-kstrl help --format man >bin/share/man/man1/git-kstrl.1
	bin/git-kstrl completion bash >bin/share/bash-completion/completions/git-kstrl
	bin/git-kstrl completion zsh >bin/share/zsh/site-functions/_git-kstrl
	bin/git-kstrl completion fish >bin/share/fish/vendor_conf.d/git-kstrl.fish

install: share
	mkdir -p "$(PREFIX)/bin"
	install bin/git-kstrl "$(PREFIX)/bin"
	cp -R bin/share "$(PREFIX)"

# Archives and a Debian package for this machine's system, in dist.
release:
	goreleaser release --snapshot --clean

demo: build
	bin/git-kstrl demo

docs:
	go test ./cmd -run TestGeneratedPages -update

# The README's picture. Needs tmux.
picture: build
	sh cmd/testdata/picture/capture.sh >docs/console.svg

# The scripts run from their own folder, where go test shows why one skips.
test:
	go test ./gitstore/... ./policy/... ./sensors/... ./review/... ./loop/... ./tui/...
	cd cmd && go test -short

# Real toolchains, confinement, and the longer stories.
test-slow:
	cd cmd && go test -run TestSlow -timeout 30m

# The real agent programs, with an empty environment and no network but loopback. Linux only.
test-agents: $(TOOLS)/agents/node_modules
	go test -c -tags agents -o $(TOOLS)/agents.test ./cmd
	cd cmd && unshare --map-root-user --net env -i PATH="$$PATH:/usr/sbin" HOME="$$(mktemp -d)" AGENTS_BIN=$</.bin \
		sh -c 'ip link set lo up && $(TOOLS)/agents.test -test.run TestAgents -test.timeout 10m'

# Kills at random moments, a full disk, and clones that race over HTTP. Linux only.
test-stress:
	go test -c -tags stress -o $(TOOLS)/stress.test ./cmd
	cd cmd && unshare --map-root-user --mount $(TOOLS)/stress.test -test.run TestStress -test.timeout 20m
	go test ./gitstore/record -run '^$$' -fuzz FuzzDecode -fuzztime 100000x
	go test ./policy/plan -run '^$$' -fuzz FuzzLoad -fuzztime 30000x
	go test ./review -run '^$$' -fuzz FuzzReply -fuzztime 5000x
	go test ./loop/agent -run '^$$' -fuzz FuzzStreams -fuzztime 20000x

# The real gh against a fake GitHub, workers that are killed, and what schedule writes, with no network
# but loopback. Needs gh, jq, actionlint, systemd-analyze, etcd, kube-apiserver and kubectl. Linux only.
test-unattended:
	go test -c -tags unattended -o $(TOOLS)/unattended.test ./cmd
	cd cmd && unshare --map-root-user --net sh -c 'PATH="$$PATH:/usr/sbin" ip link set lo up && \
		$(TOOLS)/unattended.test -test.run $(or $(ONLY),TestUnattended) -test.timeout 10m'

$(TOOLS)/agents/node_modules: Makefile
	npm install --prefix $(TOOLS)/agents --no-audit --no-fund --save-exact $(AGENTS)
	touch $@

lint: $(TOOLS)/golangci-lint
	$< run ./...
	go vet ./...
	GOOS=darwin go vet ./gitstore/... ./policy/... ./review/... ./tui/...

$(TOOLS)/golangci-lint:
	GOBIN=$(TOOLS) go install $(LINTER)

# How many of the files that real commits changed the context names. REPOS is any clones, with spaces between them.
retrieval:
	go test -tags retrieval ./loop/brief/atlas -run TestRetrieval -count 1 -timeout 0 -v -repos '$(abspath $(or $(REPOS),.))' $(RETRIEVAL_FLAGS)

bench:
	go test -tags unattended ./cmd ./sensors ./tui -timeout 1h -run '^$$' -bench . -benchtime 5x
