name: seamcheck
description: Fail a change that breaks a reader of a table or a payload, or that falls below the ledger
inputs:
  root:
    description: The estate's folder
    default: "."
  base:
    description: The revision to hold the ledger against. The default is the target of the pull request.
    default: ""
  locked:
    description: Also fail if a gain is not recorded
    default: "false"
  report:
    description: A path to write the HTML report to
    default: ""
  sarif:
    description: A path to write the findings to, as SARIF
    default: ""
  install:
    description: Build the seamcheck that this action comes with. With "false", the one on PATH is used.
    default: "true"
outputs:
  diff:
    description: The path of the diff as Markdown, ready to post. Empty where there is no base.
    value: ${{ steps.gate.outputs.diff }}
runs:
  using: composite
  steps:
    - id: sources
      if: inputs.install == 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.toml Cargo.lock crates queries -type f | LC_ALL=C sort | git hash-object --stdin-paths | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
    - if: inputs.install == 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/seamcheck
        key: seamcheck-${{ runner.os }}-${{ runner.arch }}-${{ steps.sources.outputs.digest }}
    - id: install
      if: inputs.install == 'true'
      shell: bash
      run: |
        if [ ! -d "$RUNNER_TEMP/seamcheck/bin" ]; then
          cargo install --quiet --locked --path "$GITHUB_ACTION_PATH/crates/cli" --root "$RUNNER_TEMP/seamcheck"
        fi
        echo "$RUNNER_TEMP/seamcheck/bin" >> "$GITHUB_PATH"
    - id: gate
      shell: bash
      # Inputs arrive as variables. Put into the script's text, they could run as code.
      env:
        SEAMCHECK_ROOT: ${{ inputs.root }}
        SEAMCHECK_BASE: ${{ inputs.base }}
        SEAMCHECK_LOCKED: ${{ inputs.locked }}
        SEAMCHECK_REPORT: ${{ inputs.report }}
        SEAMCHECK_SARIF: ${{ inputs.sarif }}
      run: |
        estate=("--root=$SEAMCHECK_ROOT")
        against=("${estate[@]}" ${SEAMCHECK_BASE:+"--base=$SEAMCHECK_BASE"})
        case "$SEAMCHECK_LOCKED" in
          true) gate=("${against[@]}" --locked) ;;
          false) gate=("${against[@]}") ;;
          *) echo "::error title=seamcheck::the input 'locked' must be true or false"; exit 2 ;;
        esac
        # The ratchet alone passes or fails the change. The rest only has to run.
        status=0
        seamcheck ratchet "${gate[@]}" --format github || status=$?
        if [ "$status" -gt 1 ]; then
          echo "::error title=seamcheck::The gate could not run, so nothing was checked. The log says why."
          exit "$status"
        fi
        if [ -n "$SEAMCHECK_BASE${GITHUB_BASE_REF:-}" ]; then
          diff=$(mktemp "$RUNNER_TEMP/seamcheck-diff.XXXXXX")
          seamcheck diff "${against[@]}" --format markdown > "$diff" || [ $? = 1 ]
          cat "$diff" >> "$GITHUB_STEP_SUMMARY"
          echo "diff=$diff" >> "$GITHUB_OUTPUT"
        fi
        if [ -n "$SEAMCHECK_SARIF" ]; then
          seamcheck check "${estate[@]}" --format sarif > "$SEAMCHECK_SARIF" || [ $? = 1 ]
        fi
        if [ -n "$SEAMCHECK_REPORT" ]; then
          seamcheck report "${estate[@]}" "--out=$SEAMCHECK_REPORT" "--repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY"
        fi
        exit "$status"
