# kubectl create secret generic driftmon --from-literal=token="$(openssl rand -hex 16)"
# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources:
  - deployment.yaml
  - volume.yaml
  - service.yaml
  - servicemonitor.yaml  # needs the Prometheus Operator

labels:
  - pairs:
      app.kubernetes.io/name: driftmon
    includeSelectors: true

# The generated name changes with the file, so applying a new configuration restarts the daemon on it.
configMapGenerator:
  - name: driftmon
    files: [driftmon.yaml]

images:
  - name: driftmon
    newName: registry.example.com/driftmon  # where you pushed the image
    newTag: 0.1.0
