# Copy this to .github/workflows/, and commit a verdicts.txt beside your graph. It may start out empty.
name: Check the graph

on: pull_request

permissions:
  contents: read
  pull-requests: write

env:
  GRAPH: thesaurus.ttl
  VERDICTS: verdicts.txt
  BASE: ${{ github.event.pull_request.base.sha }}

jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
      - uses: actions/setup-python@v6
        with:
          python-version: "3.15"
      - name: Install
        env:
          # Set this variable of your repository to the URL from which you clone qase-sparql.
          CLONE_URL: ${{ vars.QASE_SPARQL_URL }}
        run: pip install "git+$CLONE_URL"
      - name: Keep the model of the graph before the change
        uses: actions/cache@v5
        with:
          path: ~/.cache/qase-sparql
          key: qase-sparql-${{ env.BASE }}
          restore-keys: qase-sparql-
      - name: Check
        run: |
          qase-sparql check "$GRAPH" --against "$BASE:$GRAPH" --verdicts "$VERDICTS" \
            --fail-on contradiction --format markdown > findings.md
      - name: Report
        if: ${{ !cancelled() }}
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.pull_request.number }}
          IS_FORK: ${{ github.event.pull_request.head.repo.fork }}
        run: |
          [ -s findings.md ] || exit 0
          cat findings.md >> "$GITHUB_STEP_SUMMARY"
          # A fork's token cannot comment.
          [ "$IS_FORK" = true ] || gh pr comment "$NUMBER" --body-file findings.md --edit-last --create-if-none
