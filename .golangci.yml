version: "2"

run:
  build-tags: [agents, retrieval, stress, unattended]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/git-kstrl/git-kstrl]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0

linters:
  default: standard
  enable: [depguard, errorlint, gocritic, misspell, modernize, nolintlint, revive, unconvert, unparam]
  exclusions:
    rules:
      - linters: [errcheck]
        source: 'defer ([\w.]+\.Close|os\.RemoveAll)\('
  settings:
    # Imports run down the table in docs/architecture.md. Each rule lists all
    # that a layer may import from this module.
    depguard:
      rules:
        gitstore-parts:
          list-mode: lax
          files: ["**/gitstore/*/*.go", "!$test"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore/proc/entry
        gitstore:
          list-mode: lax
          files: ["**/gitstore/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
        policy:
          list-mode: lax
          files: ["**/policy/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
        sensors:
          list-mode: lax
          files: ["**/sensors/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/sensors
        review:
          list-mode: lax
          files: ["**/review/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/review
        loop-parts:
          list-mode: lax
          files: ["**/loop/agent/**", "**/loop/brief/**", "**/loop/audit/**", "**/loop/forge/**", "**/loop/sink/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/sensors
            - github.com/git-kstrl/git-kstrl/review
            - github.com/git-kstrl/git-kstrl/loop/agent
            - github.com/git-kstrl/git-kstrl/loop/brief
            - github.com/git-kstrl/git-kstrl/loop/forge
        loop:
          list-mode: lax
          files: ["**/loop/*.go"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/sensors
            - github.com/git-kstrl/git-kstrl/review
            - github.com/git-kstrl/git-kstrl/loop/agent
            - github.com/git-kstrl/git-kstrl/loop/brief
        factory:
          list-mode: lax
          files: ["**/loop/factory/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/sensors
            - github.com/git-kstrl/git-kstrl/review
            - github.com/git-kstrl/git-kstrl/loop$
            - github.com/git-kstrl/git-kstrl/loop/audit
            - github.com/git-kstrl/git-kstrl/loop/agent
            - github.com/git-kstrl/git-kstrl/loop/brief
            - github.com/git-kstrl/git-kstrl/loop/forge
            - github.com/git-kstrl/git-kstrl/loop/sink
        setup:
          list-mode: lax
          files: ["**/loop/setup/**", "**/loop/serve/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: imports run down only}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/sensors
            - github.com/git-kstrl/git-kstrl/review
            - github.com/git-kstrl/git-kstrl/loop
        tui:
          list-mode: lax
          files: ["**/tui/**"]
          deny: [{pkg: github.com/git-kstrl/git-kstrl, desc: it reads the store and acts through an interface}]
          allow:
            - github.com/git-kstrl/git-kstrl/gitstore
            - github.com/git-kstrl/git-kstrl/policy
            - github.com/git-kstrl/git-kstrl/tui
