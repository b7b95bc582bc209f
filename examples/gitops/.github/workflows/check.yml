name: check
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  check:
    # A runner that has leather and gh on its PATH, and can reach your model.
    # A pull request's files can run programs on it, so keep the repository private.
    runs-on: [self-hosted, leather]
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - name: Validate, test and diff
        run: sh check.sh "origin/$GITHUB_BASE_REF" > "$RUNNER_TEMP/diff.md"
      - name: Comment
        run: test ! -s "$RUNNER_TEMP/diff.md" || gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/diff.md"
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
