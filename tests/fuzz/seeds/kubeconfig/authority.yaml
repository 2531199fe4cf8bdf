current-context: x
contexts: [{name: x, context: {cluster: c}}]
clusters: [{name: c, cluster: {server: a, certificate-authority-data: YQ==}}]
