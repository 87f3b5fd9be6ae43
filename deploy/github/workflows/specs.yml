# Works through every open spec, each in a job of its own and with a pull request of its own.
# Copy it to .github/workflows/specs.yml, and replace OWNER/specorch with where the action is.
name: Specs

on:
  schedule:
    - cron: "17 21 * * *"
  workflow_dispatch:
    inputs:
      spec:
        description: Only this spec
        default: ""

permissions:
  contents: write # the branches, and the refs beside them
  pull-requests: write
  actions: write # to start the next job

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      specs: ${{ inputs.spec && format('[{0}]', toJSON(inputs.spec)) || steps.list.outputs.specs }}
    steps:
      - uses: actions/checkout@v4
      - id: list
        uses: OWNER/specorch@v0.1.0
        with:
          command: specs

  run:
    needs: list
    if: needs.list.outputs.specs != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 360
    strategy:
      fail-fast: false
      max-parallel: 4
      matrix:
        spec: ${{ fromJSON(needs.list.outputs.specs) }}
    concurrency: specorch-${{ matrix.spec }}
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
      # Install your project's tools here too.
      - name: Install the agent and the sandbox
        run: |
          npm install --global @anthropic-ai/claude-code
          sudo apt-get install --yes bubblewrap
          sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - id: run
        uses: OWNER/specorch@v0.1.0
        with:
          spec: ${{ matrix.spec }}
          # The time is counted over all the run's jobs, and so ends their chain.
          args: --keep-going --pr --max-time 24h
          time-limit: 20400
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GH_TOKEN: ${{ github.token }}
      - name: Go on in a new job
        if: steps.run.outputs.outcome == 'unfinished'
        env:
          SPEC: ${{ matrix.spec }}
          TOKEN: ${{ github.token }}
        run: |
          jq --null-input '{ref: env.GITHUB_REF, inputs: {spec: env.SPEC}}' |
            curl --fail-with-body --silent --show-error --max-time 60 --json @- \
              --header "Authorization: Bearer $TOKEN" \
              "$GITHUB_API_URL/repos/$GITHUB_REPOSITORY/actions/workflows/specs.yml/dispatches"
