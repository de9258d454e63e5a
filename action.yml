name: blast-radius-gate
description: Fails a pull request that widens what an MCP server can touch. It reads the source and never runs it.
branding:
  icon: shield
  color: red

inputs:
  target:
    description: The server's folder, or a monorepo's. Give several on separate lines.
    default: .
  mode:
    description: "`enforce` fails the step. `advisory` only reports."
    default: enforce
  manifest:
    description: The manifest, if it is not at the target's root.
    default: ""
  policy:
    description: A policy file, or a ready-made policy such as `no-shell`. Give several on separate lines.
    default: ""
  baseline:
    description: The git ref to compare with, or `none`. By default, the pull request's base.
    default: ""
  base-manifest:
    description: Judge by the baseline's manifest alone, so that a pull request cannot declare its own widening.
    default: "false"
  rules:
    description: Rule files of your own, on separate lines.
    default: ""
  include-peripheral:
    description: Also read tests, docs and examples.
    default: "false"
  sarif-upload:
    description: "Upload the result to code scanning. Needs `security-events: write`."
    default: "false"
  comment:
    description: "Keep one comment on the pull request up to date. Needs `pull-requests: write`."
    default: "false"
  token:
    description: Used to fetch the baseline, to comment and to upload.
    default: ${{ github.token }}

outputs:
  verdict:
    description: "`passed`, `violation`, `cannot-vouch` or `error`, in either mode."
    value: ${{ steps.gate.outputs.verdict }}
  gate-pass:
    description: "`true` or `false`, in either mode."
    value: ${{ steps.gate.outputs.gate-pass }}
  exit-code:
    description: The gate's exit status.
    value: ${{ steps.gate.outputs.exit-code }}
  json-report:
    description: The path of the JSON report. Like the other paths, it is empty after an error.
    value: ${{ steps.gate.outputs.json-report }}
  sarif-report:
    description: The path of the SARIF report.
    value: ${{ steps.gate.outputs.sarif-report }}
  markdown-report:
    description: The path of the Markdown report.
    value: ${{ steps.gate.outputs.markdown-report }}
  html-report:
    description: The path of the HTML report.
    value: ${{ steps.gate.outputs.html-report }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@a309ff8b426b58ec0e2a45f0f869d46889d02405 # v6.2.0
      with:
        python-version: "3.13"
        update-environment: false

    - id: install
      name: Install the gate
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # The working folder holds the pull request's code, and -I keeps Python from importing any of it.
      run: |
        venv="$(mktemp -d "$RUNNER_TEMP/blast-radius-gate.XXXXXX")"
        "$PYTHON" -I -m venv "$venv"
        bin="$venv/bin"
        if [ ! -d "$bin" ]; then bin="$venv/Scripts"; fi
        "$bin/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "python=$bin/python" >> "$GITHUB_OUTPUT"

    - id: gate
      name: Run the gate
      shell: bash
      env:
        PYTHON: ${{ steps.install.outputs.python }}
        INPUT_TARGET: ${{ inputs.target }}
        INPUT_MODE: ${{ inputs.mode }}
        INPUT_MANIFEST: ${{ inputs.manifest }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_BASE_MANIFEST: ${{ inputs.base-manifest }}
        INPUT_RULES: ${{ inputs.rules }}
        INPUT_INCLUDE_PERIPHERAL: ${{ inputs.include-peripheral }}
        INPUT_SARIF_UPLOAD: ${{ inputs.sarif-upload }}
        INPUT_COMMENT: ${{ inputs.comment }}
        INPUT_TOKEN: ${{ inputs.token }}
      run: |
        "$PYTHON" -I -m blast_radius action

    - name: Upload to code scanning
      if: ${{ !cancelled() && inputs.sarif-upload == 'true' && steps.gate.outputs.sarif-report != '' }}
      uses: github/codeql-action/upload-sarif@8aad20d150bbac5944a9f9d289da16a4b0d87c1e # v4.36.2
      with:
        sarif_file: ${{ steps.gate.outputs.sarif-report }}
        category: blast-radius-gate/${{ inputs.target }}
        token: ${{ inputs.token }}
