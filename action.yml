name: crdvet
description: Check Kubernetes CRDs and OLM bundles with no cluster, and annotate the lines at fault
branding:
  icon: check-circle
  color: blue

inputs:
  args:
    description: >-
      The command and its arguments, such as `bundle validate bundle`. Quotes group words, and nothing
      is expanded. If empty, crdvet is only put on PATH.
    default: lint .
  output:
    description: >-
      The format of a check's report, one of github, text, short, json, sarif, gitlab and junit. An
      `--output` in `args` wins.
    default: github
  output-file:
    description: Write the report to this file, and show the text in the log
    default: ""

runs:
  using: composite
  steps:
    - name: Identify the source
      id: source
      shell: bash
      # hashFiles() sees only the workspace, and a branch's name does not tell what is on it.
      run: |
        cd "$GITHUB_ACTION_PATH"
        hash=$(find Cargo.toml Cargo.lock src crates -type f | LC_ALL=C sort |
          while IFS= read -r file; do echo "$file"; cat "$file"; done | git hash-object --stdin)
        echo "key=crdvet-${ImageOS:-$RUNNER_OS}-$RUNNER_ARCH-$hash" >>"$GITHUB_OUTPUT"
        echo "root=$RUNNER_TEMP/crdvet-$hash" >>"$GITHUB_OUTPUT"

    - name: Restore the binary
      id: cache
      uses: actions/cache/restore@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.root }}

    - name: Build crdvet
      if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
      run: |
        cd "$GITHUB_ACTION_PATH"
        if command -v rustup >/dev/null; then
          RUSTUP_TOOLCHAIN=$(grep '^rust-version' Cargo.toml | cut -d '"' -f 2)
          export RUSTUP_TOOLCHAIN
          rustup toolchain install --no-self-update --profile minimal "$RUSTUP_TOOLCHAIN"
        fi
        cargo install --locked --force --path . --root "$ROOT" --target-dir "$RUNNER_TEMP/crdvet-build"

    # Now, because `actions/cache` saves nothing if the job fails, as it does when crdvet finds an error.
    - name: Save the binary
      if: steps.cache.outputs.cache-hit != 'true'
      uses: actions/cache/save@v5
      with:
        key: ${{ steps.source.outputs.key }}
        path: ${{ steps.source.outputs.root }}

    - name: Run crdvet
      id: check
      shell: bash
      env:
        ROOT: ${{ steps.source.outputs.root }}
        ARGS: ${{ inputs.args }}
        OUTPUT: ${{ inputs.output }}
        OUTPUT_FILE: ${{ inputs.output-file }}
      run: |
        echo "$ROOT/bin" >>"$GITHUB_PATH"
        [[ $ARGS =~ [^[:space:]] ]] || exit 0
        # xargs reads quotes as a shell does, but runs and expands nothing.
        xargs printf '%s\0' <<<"$ARGS" >"$RUNNER_TEMP/crdvet-args"
        words=()
        while IFS= read -r -d '' word; do words+=("$word"); done <"$RUNNER_TEMP/crdvet-args"
        # What follows `--` is paths.
        before=()
        for word in "${words[@]}"; do [[ $word == -- ]] && break; before+=("$word"); done
        help=$("$ROOT/bin/crdvet" ${before[@]+"${before[@]}"} --help 2>/dev/null) || true
        for word in ${before[@]+"${before[@]}"}; do
          case $word in
            --output | --output=*) OUTPUT= ;;
            --output-file | --output-file=*) OUTPUT_FILE= ;;
            # For `bundle unpack`, -o is a folder.
            -o*) [[ $help != *'-o, --output '* ]] || OUTPUT= ;;
          esac
        done
        # Only a check has a report. Other commands, such as `catalog graph`, have formats of their own.
        if [[ $help == *'--output-file <'* ]]; then
          "$ROOT/bin/crdvet" "${before[@]}" ${OUTPUT:+"--output=$OUTPUT"} ${OUTPUT_FILE:+"--output-file=$OUTPUT_FILE"} \
            "${words[@]:${#before[@]}}"
        elif [[ $OUTPUT_FILE ]]; then
          mkdir -p -- "$(dirname -- "$OUTPUT_FILE")"
          "$ROOT/bin/crdvet" "${words[@]}" | tee -- "$OUTPUT_FILE"
        else
          "$ROOT/bin/crdvet" "${words[@]}"
        fi
