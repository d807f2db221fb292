name: tokconform

on: [push, pull_request]

permissions:
  contents: read

jobs:
  conformance:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      HAS_HF_TOKEN: ${{ secrets.HF_TOKEN != '' }}
    steps:
      - uses: actions/checkout@v6
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      # tokconform is not on PyPI: a package of that name there would be someone else's.
      # Its address stands here, since a pull request from a fork sees no repository variable.
      - name: Install tokconform
        env:
          TOKCONFORM_SOURCE: @SOURCE@
        run: |
          if [ -z "$TOKCONFORM_SOURCE" ]; then
            echo "::error::Write tokconform's address, as git+https://HOST/PATH@COMMIT," \
              "beside TOKCONFORM_SOURCE in this workflow."
            exit 1
          fi
          python -m pip install "tokconform @ $TOKCONFORM_SOURCE"
      - uses: actions/cache/restore@v5
        id: cache
        with:
          path: |
            ~/.cache/tokconform
            ~/.cache/huggingface/hub
          key: tokconform-public-${{ hashFiles('tokconform.toml', '.github/workflows/tokconform.yml') }}
          restore-keys: tokconform-public-
      # Install or build your tokenizer here.
@STEPS@
      - name: Check the tokenizer
        run: tokconform check --config tokconform.toml --strict
        env:
          # For gated models. Where the secret is not set, public ones are fetched without it.
          HF_TOKEN: ${{ secrets.HF_TOKEN }}
      - name: Run the fixtures
        if: hashFiles('tokconform-fixtures/*.jsonl') != ''
        run: @TEST@
      # Also after a failed check, so that the run with the fix need not download again.
      # A run with a token saves nothing, since a pull request from a fork can read any cache.
      - uses: actions/cache/save@v5
        if: >-
          always() && env.HAS_HF_TOKEN == 'false' &&
          steps.cache.outputs.cache-primary-key && steps.cache.outputs.cache-hit != 'true'
        with:
          path: |
            ~/.cache/tokconform
            ~/.cache/huggingface/hub
          key: ${{ steps.cache.outputs.cache-primary-key }}
      - uses: actions/upload-artifact@v6
        if: always()
        with:
          name: tokconform-report
          path: tokconform-report/
