name: specorch
description: Works through a spec with your coding agent, and ticks a task only on test evidence
branding:
  icon: check-square
  color: green

inputs:
  command:
    description: run, verify, or specs to list those with open tasks
    default: run
  spec:
    description: The spec's name. Without one, run takes the only open spec, and verify all that have a tick
    default: ""
  args:
    description: Further options, separated by white space
    default: ""
  remote:
    description: The remote that keeps the run
    default: origin
  time-limit:
    description: The seconds after which a run is handed over. Keep it under the job's own limit
    default: "20400"
  working-directory:
    description: The project's folder
    default: .

outputs:
  specs:
    description: After specs, their names as a JSON array
    value: ${{ steps.specorch.outputs.specs }}
  outcome:
    description: After run, one of completed, blocked, waiting, unfinished and failed
    value: ${{ steps.specorch.outputs.outcome }}

runs:
  using: composite
  steps:
    - name: Install specorch
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/deploy/github/install.sh"
    - name: specorch ${{ inputs.command }}
      id: specorch
      shell: bash
      working-directory: ${{ inputs.working-directory }}
      env:
        INPUT_COMMAND: ${{ inputs.command }}
        INPUT_SPEC: ${{ inputs.spec }}
        INPUT_ARGS: ${{ inputs.args }}
        INPUT_REMOTE: ${{ inputs.remote }}
        INPUT_TIME_LIMIT: ${{ inputs.time-limit }}
      run: exec bash "$GITHUB_ACTION_PATH/deploy/github/step.sh"
