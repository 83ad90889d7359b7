# A worker's image. Add the tools that your checks need.
FROM golang:1.27
COPY --from=node:26 /usr/local /usr/local
RUN apt-get update && apt-get install -y --no-install-recommends bubblewrap gh && rm -rf /var/lib/apt/lists/* \
 && GOBIN=/usr/local/bin go install github.com/git-kstrl/git-kstrl/cmd/git-kstrl@[[.Version]] \
 && npm install --global @anthropic-ai/claude-code
USER 10001
