# A nightly gate. Copy this file to .github/workflows/ in the repository that
# holds your toolmend.yaml and suites, and set the repository variable
# TOOLMEND_REPOSITORY to the OWNER/NAME of toolmend's source. If that is another,
# private repository, put a token that can read it in the secret TOOLMEND_SOURCE_TOKEN.
# Run it once by hand with "adopt" ticked, to make the first baseline.
name: toolmend nightly

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      adopt:
        description: Make this run the baseline
        type: boolean
        default: false

permissions:
  contents: read

# One night at a time, or an older baseline could be carried over a newer one.
concurrency: toolmend-nightly

defaults:
  run:
    shell: bash

env:
  MODEL: qwen2.5:1.5b
  OLLAMA_VERSION: 0.24.0
  # A job that is run again keeps this id, so it still merges with the others.
  RUN_ID: nightly-${{ github.run_id }}

jobs:
  build:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
        with:
          repository: ${{ vars.TOOLMEND_REPOSITORY || github.repository }}
          # Pin a tag or commit, so that a new toolmend is a change that you chose.
          ref: ${{ vars.TOOLMEND_REF }}
          # The workflow's own token can read no other private repository.
          token: ${{ secrets.TOOLMEND_SOURCE_TOKEN || github.token }}
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: go.mod
      - run: CGO_ENABLED=0 go build -o bin/ ./cmd/eval
      - uses: actions/upload-artifact@v6
        with:
          name: toolmend-program
          path: bin/eval
          retention-days: 7
          overwrite: true

  shard:
    needs: build
    runs-on: ubuntu-latest
    timeout-minutes: 330
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}
      OLLAMA_NO_CLOUD: "1"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: toolmend-program
          path: bin
      # The cache also holds the model's digest still from night to night.
      - uses: actions/cache@v5
        with:
          path: ~/.ollama/models
          key: ollama-${{ env.MODEL }}
      - name: Start Ollama
        run: |
          curl -fsSL --retry 3 "https://ollama.com/download/ollama-linux-amd64.tar.zst?version=$OLLAMA_VERSION" |
            sudo tar -x --zstd -C /usr
          ollama serve >"$RUNNER_TEMP/ollama.log" 2>&1 &
          curl -fsS --retry 30 --retry-delay 1 --retry-connrefused http://127.0.0.1:11434/api/version
      # Suites and policies come from toolmend.yaml. The budget ends a slow
      # shard before the job is killed, so that its trials are kept.
      - name: Run the shard
        env:
          SHARDS: ${{ strategy.job-total }}
        run: |
          chmod +x bin/eval
          bin/eval run --model "$MODEL" --pull --label nightly --time-budget 5h \
            --run-id "$RUN_ID" --shard "$SHARD/$SHARDS" --out "shard-$SHARD.bundle"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: toolmend-shard-${{ matrix.shard }}
          path: shard-*.bundle
          retention-days: 7
          overwrite: true

  gate:
    needs: [build, shard]
    # A failed shard makes the night inconclusive, and the summary should say so.
    if: ${{ !cancelled() && needs.build.result == 'success' }}
    runs-on: ubuntu-latest
    permissions:
      contents: read
      actions: read
    env:
      ADOPT: ${{ inputs.adopt == true }}
      DEFAULT_BRANCH: ${{ github.event.repository.default_branch || github.ref_name }}
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v7
        with:
          name: toolmend-program
          path: bin
      # Only the default branch of this repository can supply one, never a fork.
      - name: Fetch the baseline
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          holder=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=toolmend-baseline&per_page=100" | jq -r '
            [.artifacts[] | select((.expired | not) and .workflow_run.head_branch == env.DEFAULT_BRANCH
              and .workflow_run.head_repository_id == .workflow_run.repository_id)]
            | max_by(.created_at).workflow_run.id // empty')
          if [ -n "$holder" ]; then
            gh run download "$holder" --repo "$GITHUB_REPOSITORY" --name toolmend-baseline
          elif [ "$ADOPT" != true ]; then
            echo "::error::There is no baseline. Run this workflow by hand with 'adopt' ticked."
            exit 2
          fi
      - uses: actions/download-artifact@v7
        with:
          pattern: toolmend-shard-*
          merge-multiple: true
      - name: Merge the shards
        run: |
          chmod +x bin/eval
          bin/eval merge shard-*.bundle --out tonight.bundle
          bin/eval report tonight.bundle --format html >report.html
      - name: Gate
        run: |
          if [ -f baseline.bundle ]; then
            bin/eval compare baseline.bundle tonight.bundle --format markdown
          else
            bin/eval report tonight.bundle --baseline baseline.bundle --allow-missing-baseline --format markdown
          fi >>"$GITHUB_STEP_SUMMARY"
      - name: Adopt this run
        if: ${{ !cancelled() && inputs.adopt && needs.shard.result == 'success' }}
        # A shard that its time budget ended has succeeded too, and an
        # incomplete baseline would make every later night inconclusive.
        run: |
          status=$(bin/eval report tonight.bundle --json | jq -r .provenance.status)
          if [ "$status" != complete ]; then
            echo "::error::This run is $status, so it cannot be the baseline."
            exit 3
          fi
          cp tonight.bundle baseline.bundle
      # Artifacts expire, so the baseline is stored again each night, unchanged.
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && github.ref_name == env.DEFAULT_BRANCH }}
        with:
          name: toolmend-baseline
          path: baseline.bundle
          if-no-files-found: ignore
          overwrite: true
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: toolmend-run
          path: |
            tonight.bundle
            report.html
          overwrite: true
      - name: Send the run to a dashboard
        if: ${{ !cancelled() && vars.TOOLMEND_DASHBOARD != '' }}
        env:
          DASHBOARD: ${{ vars.TOOLMEND_DASHBOARD }}
          TOOLMEND_TOKEN: ${{ secrets.TOOLMEND_TOKEN }}
        run: bin/eval push tonight.bundle "$DASHBOARD"
