# Workers that share the queue of one remote. The secret has GH_TOKEN and ANTHROPIC_API_KEY.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: kstrl-worker
spec:
  replicas: [[.Workers]]
  selector:
    matchLabels: {app: kstrl-worker}
  template:
    metadata:
      labels: {app: kstrl-worker}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 90
      securityContext: {runAsNonRoot: true, runAsUser: 10001, fsGroup: 10001, seccompProfile: {type: RuntimeDefault}}
      containers:
        - name: worker
          image: kstrl-worker
          command: [sh, -ec]
          args:
            - |
              git config --global credential.helper '!gh auth git-credential'
              cd "$HOME" && rm -rf clone && git clone -- "$REMOTE" clone && cd clone
              git-kstrl arm
              exec git-kstrl serve --remote origin
          env:
            - {name: HOME, value: /home/worker}
            - {name: REMOTE, value: [[word .URL | json]]}
          envFrom:
            - secretRef: {name: kstrl-worker}
          resources:
            requests: {cpu: "1", memory: 2Gi}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: home, mountPath: /home/worker}
      volumes:
        - {name: home, emptyDir: {}}
