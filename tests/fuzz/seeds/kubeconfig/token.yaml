kind: Config
current-context: x
contexts: [{name: x, context: {cluster: c, user: u, namespace: team}}]
clusters:
  - name: c
    cluster: {server: "https://[::1]:6443/path", proxy-url: "http://me:pw@proxy.test:3128", insecure-skip-tls-verify: true}
users: [{name: u, user: {token: t, tokenFile: token, as: other, client-key-data: ""}}]
