# The parsers are C, so each system builds its own release.
version: 2
project_name: git-kstrl
before:
  hooks: [make share]
builds:
  - &build
    id: linux-amd64
    main: ./cmd/git-kstrl
    binary: git-kstrl
    env: [CGO_ENABLED=1]
    ldflags: [-s -w]
    targets: [linux_amd64_v1]
    skip: '{{ or (ne .Runtime.Goos "linux") (ne .Runtime.Goarch "amd64") }}'
  - <<: *build
    id: linux-arm64
    targets: [linux_arm64]
    skip: '{{ or (ne .Runtime.Goos "linux") (ne .Runtime.Goarch "arm64") }}'
  - <<: *build
    id: darwin
    targets: [darwin_amd64_v1, darwin_arm64]
    skip: '{{ ne .Runtime.Goos "darwin" }}'
archives:
  - files: [LICENSE, README.md, {src: "bin/share/**/*", dst: share}]
nfpms:
  - formats: [deb]
    maintainer: The git-kstrl authors
    description: Hand a task to a coding agent, and get back a branch of measured work
    license: MIT
    dependencies: ["git (>= 1:2.39)"]
    recommends: [bubblewrap]
    contents:
      - {src: bin/share/man, dst: /usr/share/man, type: tree}
      - {src: bin/share/bash-completion, dst: /usr/share/bash-completion, type: tree}
      - {src: bin/share/fish, dst: /usr/share/fish, type: tree}
      - {src: bin/share/zsh/site-functions/_git-kstrl, dst: /usr/share/zsh/vendor-completions/_git-kstrl}
