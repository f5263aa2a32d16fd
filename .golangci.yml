version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, gocritic, misspell, nilerr, revive, rowserrcheck, unconvert, unparam, usestdlibvars]
  settings:
    # Tests and word lists hold these slips on purpose.
    misspell:
      ignore-rules: [onyl, sacremento, tommorow, tommorrow]
    # The arrows of docs/architecture.md.
    depguard:
      rules:
        shared-words:
          list-mode: lax
          files: ["**/internal/cache/**", "**/internal/chat/**", "**/internal/jsonval/**", "**/internal/text/**", "**/internal/metrics/**", "**/internal/config/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "the shared words and the settings import no stage"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
        contract:
          list-mode: lax
          files: ["**/internal/contract/**", "!**/internal/contract/lint/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "a schema knows no case and no loop"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
            - toolmend/internal/contract
            - toolmend/internal/program
            - toolmend/internal/cache
        dataset:
          list-mode: lax
          files: ["**/internal/dataset/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "cases know nothing of how they are run"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
            - toolmend/internal/contract
            - toolmend/internal/dataset
            - toolmend/internal/loop/repair
            - toolmend/datasets
        loop:
          list-mode: lax
          files: ["**/internal/loop/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "the loop never sees what a case expects, nor SQL or HTTP"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
            - toolmend/internal/config
            - toolmend/internal/contract
            - toolmend/internal/loop
        backend:
          list-mode: lax
          files: ["**/internal/backend/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "a backend only speaks to a server"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
            - toolmend/internal/config
            - toolmend/internal/backend
            - toolmend/internal/cache
        grading:
          list-mode: lax
          files: ["**/internal/grade/**", "**/internal/record/**", "**/internal/gate/**", "!**/internal/gate/gatetest/**", "!$test"]
          deny: [{pkg: toolmend/, desc: "grades and verdicts come from records, not from the store"}]
          allow:
            - toolmend/internal/chat
            - toolmend/internal/jsonval
            - toolmend/internal/text
            - toolmend/internal/metrics
            - toolmend/internal/config
            - toolmend/internal/contract
            - toolmend/internal/dataset
            - toolmend/internal/loop
            - toolmend/internal/grade
            - toolmend/internal/record
            - toolmend/internal/gate
        store:
          files: ["**/internal/store/**", "!$test"]
          deny:
            - {pkg: toolmend/internal/backend, desc: "the store keeps what it is given"}
            - {pkg: toolmend/internal/gate, desc: "the store keeps what it is given"}
            - {pkg: toolmend/internal/runner, desc: "the store keeps what it is given"}
            - {pkg: toolmend/internal/report, desc: "the store keeps what it is given"}
        runner:
          files: ["**/internal/runner/**", "!$test"]
          deny:
            - {pkg: toolmend/internal/gate, desc: "the runner makes trials, and does not judge runs"}
            - {pkg: toolmend/internal/report, desc: "the runner makes trials, and does not judge runs"}
            - {pkg: toolmend/internal/production, desc: "the runner makes trials, and does not judge runs"}
        side-rooms:
          files: ["**/internal/report/**", "**/internal/production/**", "!$test"]
          deny:
            - {pkg: toolmend/internal/runner, desc: "reports and production run no suite"}
        internal:
          files: ["**/internal/**", "!$test"]
          deny:
            - {pkg: toolmend/web, desc: "only the server imports the dashboard"}
        json:
          deny:
            - {pkg: github.com/tidwall, desc: use jsonval.Raw}
  exclusions:
    generated: lax
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [toolmend]
