# A labelled issue becomes a pull request. No job has both a model's key and the
# right to write, and the job that writes runs none of the repository's code.
name: kstrl
on:
  issues:
    types: [labeled]
permissions: {}
concurrency: kstrl-${{ github.event.issue.number }}
env:
  ISSUE: ${{ github.event.issue.number }}
  KSTRL: github.com/git-kstrl/git-kstrl/cmd/git-kstrl@[[.Version]]

jobs:
  work:
    if: [[expression .Label | printf "github.event.label.name == '%s'" | json]]
    runs-on: ubuntu-latest
    timeout-minutes: 180
    permissions: {contents: read, issues: read}
    outputs:
      run: ${{ steps.work.outputs.run }}
      digest: ${{ steps.work.outputs.digest }}
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: "1.27", cache: false}
      - name: Install
        run: go install "$KSTRL" && npm install --global @anthropic-ai/claude-code
      - name: Work
        id: work
        env:
          GH_TOKEN: ${{ github.token }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          git kstrl run --issue "$ISSUE" --labelled --no-prs --json >"$RUNNER_TEMP/run.json"
          echo "run=$(jq -r .run "$RUNNER_TEMP/run.json")" >>"$GITHUB_OUTPUT"
          git bundle create "$RUNNER_TEMP/work.bundle" "kstrl/issue-$ISSUE" --glob='refs/kstrl/*' --glob='refs/notes/*' --not HEAD
          echo "digest=$(sha256sum <"$RUNNER_TEMP/work.bundle" | cut -d' ' -f1)" >>"$GITHUB_OUTPUT"
      - uses: actions/upload-artifact@v6
        with: {name: work, path: "${{ runner.temp }}/work.bundle", retention-days: 7}

  verify:
    needs: work
    runs-on: ubuntu-latest
    timeout-minutes: 60
    permissions: {contents: read}
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0, persist-credentials: false}
      - uses: actions/setup-go@v6
        with: {go-version: "1.27", cache: false}
      - uses: actions/download-artifact@v7
        with: {name: work, path: "${{ runner.temp }}"}
      - name: Install
        run: go install "$KSTRL"
      - name: Verify
        run: |
          git fetch "$RUNNER_TEMP/work.bundle" "kstrl/issue-$ISSUE:kstrl/issue-$ISSUE"
          git kstrl fetch "$RUNNER_TEMP/work.bundle"
          git kstrl verify "HEAD..kstrl/issue-$ISSUE" --rerun

  publish:
    needs: [work, verify]
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions: {contents: write, pull-requests: write, issues: read}
    steps:
      - uses: actions/checkout@v6
        with: {fetch-depth: 0}
      - uses: actions/setup-go@v6
        with: {go-version: "1.27", cache: false}
      - uses: actions/download-artifact@v7
        with: {name: work, path: "${{ runner.temp }}"}
      - name: Install
        run: go install "$KSTRL"
      - name: Publish
        env:
          GH_TOKEN: ${{ github.token }}
          RUN: ${{ needs.work.outputs.run }}
          DIGEST: ${{ needs.work.outputs.digest }}
        run: |
          echo "$DIGEST  $RUNNER_TEMP/work.bundle" | sha256sum --check
          git fetch "$RUNNER_TEMP/work.bundle" "kstrl/issue-$ISSUE:kstrl/issue-$ISSUE"
          git kstrl fetch "$RUNNER_TEMP/work.bundle"
          git kstrl publish "$RUN" --labelled "$ISSUE"
