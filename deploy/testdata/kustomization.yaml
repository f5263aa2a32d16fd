# What scripts/check-cluster.sh changes in the manifest. Its node has no pod
# network, DNS or storage class, so the pods share loopback and take turns.
resources: [kubernetes.yaml]
patches:
  - target: {kind: Deployment}
    patch: |
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: add, path: /spec/template/spec/containers/0/readinessProbe/httpGet/host, value: 127.0.0.1}
      - {op: replace, path: /spec/template/spec/volumes/0, value: {name: data, emptyDir: {}}}
  - target: {kind: Job}
    patch: |
      - {op: replace, path: /spec/parallelism, value: 1}
      - {op: add, path: /spec/template/spec/hostNetwork, value: true}
      - {op: add, path: /spec/template/spec/hostAliases, value: [{ip: 127.0.0.1, hostnames: [toolmend-dashboard]}]}
      - {op: remove, path: /spec/template/spec/initContainers/0/resources}
