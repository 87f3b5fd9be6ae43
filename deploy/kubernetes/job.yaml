# One spec for each index. Set the image, the repository, the specs and their number, and give the
# logins first:
#   kubectl create secret generic specorch --from-literal=GIT_TOKEN=... --from-literal=ANTHROPIC_API_KEY=...
apiVersion: batch/v1
kind: Job
metadata:
  name: specorch
spec:
  completionMode: Indexed
  completions: 2 # the lines of SPECS
  parallelism: 4
  # For exit 4 and for a kill, which the next pod may not meet.
  backoffLimitPerIndex: 6
  podFailurePolicy:
    rules:
      # An eviction is no failure, and is retried without limit.
      - action: Ignore
        onPodConditions:
          - type: DisruptionTarget
            status: "True"
      # Blocked, misconfigured, or waiting for a person: another pod would end the same way.
      - action: FailIndex
        onExitCodes:
          containerName: specorch
          operator: In
          values: [1, 2, 3]
  template:
    spec:
      restartPolicy: Never
      automountServiceAccountToken: false
      # A run hands over within 20 s.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
      containers:
        - name: specorch
          image: REGISTRY/specorch-worker
          securityContext:
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          resources:
            requests: { cpu: "1", memory: 2Gi }
            limits: { memory: 4Gi }
          envFrom:
            - secretRef:
                name: specorch
          env:
            - name: REPOSITORY
              value: https://git.example.com/team/project.git
            - name: SPECS
              value: |
                checkout
                search
          args:
            - bash
            - -euc
            - |
              spec=$(sed -n "$((JOB_COMPLETION_INDEX + 1))p" <<<"$SPECS")
              [[ -n $spec ]] || { echo "SPECS has no line for index $JOB_COMPLETION_INDEX"; exit 2; }
              git config --global user.name specorch
              git config --global user.email specorch@localhost
              git config --global credential.helper '!echo username=git; echo "password=$GIT_TOKEN"; :'
              git clone --quiet -- "$REPOSITORY" project || exit 4
              exec specorch -C project run --sync origin --unattended --keep-going -- "$spec"
