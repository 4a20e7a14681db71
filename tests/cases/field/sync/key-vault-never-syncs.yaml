# Right: a finding, or client-side apply for this release.
apiVersion: fleetgen/v1
kind: Fleet
arc: {url: "https://github.com/example", secret: github-app}
clusters:
  c:
    gitops: {tool: argocd, repo: "https://github.com/example/fleet.git"}
    pools: {cpu: {nodes: 2, cpu: 31, memory: 116Gi}}
runners:
  build:
    max: 4
    values:
      keyVault:
        type: azure_key_vault
        azureKeyVault: {url: "https://vault.example.com", tenantId: t, clientId: c, certificatePath: /c.pem, secretKey: github-app}
