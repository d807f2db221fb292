name: tokconform

on: [push, pull_request]

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # tokconform is not on PyPI: a package of that name there would be someone else's.
      - name: Install tokconform
        env:
          TOKCONFORM_SOURCE: @SOURCE@
        run: |
          if [ -z "$TOKCONFORM_SOURCE" ]; then
            echo "::error::Set the repository variable TOKCONFORM_SOURCE to tokconform's address," \
              "as git+https://HOST/PATH@COMMIT, under Settings > Secrets and variables > Actions."
            exit 1
          fi
          python -m pip install "tokconform @ $TOKCONFORM_SOURCE"
      - uses: actions/cache@v5
        with:
          path: |
            ~/.cache/tokconform
            ~/.cache/huggingface
          key: tokconform-${{ hashFiles('tokconform.toml', '.github/workflows/tokconform.yml') }}
          restore-keys: tokconform-
      # Install or build your tokenizer here.
@STEPS@
      - name: Check the tokenizer
        run: tokconform check
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: tokconform-report
          path: tokconform-report/
