name: Install Lean and leanloop
description: Puts elan, with one toolchain as its default, and leanloop on PATH
inputs:
  lean:
    description: A release of Lean such as v4.28.0, or `stable`
    required: true
runs:
  using: composite
  steps:
    - uses: actions/setup-python@v7.1.0
      with:
        python-version-file: .python-version
    - name: Install elan and Lean
      shell: bash
      env:
        LEAN: ${{ inputs.lean }}
      run: |
        curl -sSfL https://elan.lean-lang.org/elan-init.sh |
          sh -s -- -y --no-modify-path --default-toolchain "leanprover/lean4:$LEAN"
        echo "$HOME/.elan/bin" >> "$GITHUB_PATH"
        "$HOME/.elan/bin/lean" --version
    - name: Install leanloop
      shell: sh
      run: |
        # Sets up the .venv that scripts/test uses.
        scripts/test --version
        echo "$PWD/.venv/bin" >> "$GITHUB_PATH"
        git config --global user.name "leanloop's tests"
        git config --global user.email tests@localhost
