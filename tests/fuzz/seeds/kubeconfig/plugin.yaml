current-context: x
contexts: [{name: x, context: {cluster: c, user: u}}]
clusters:
  - name: c
    cluster:
      server: api.test
      certificate-authority-data: ""
      extensions: [{name: client.authentication.k8s.io/exec, extension: {a: b}}]
users:
  - name: u
    user:
      exec: {apiVersion: client.authentication.k8s.io/v1, command: ./absent, args: [a], env: [{name: A, value: b}],
             provideClusterInfo: true, interactiveMode: Never}
