"""One root object to apply, from which Argo CD or Flux reaches every release and manifest."""

from fleetgen.render.gitops import argocd, flux

TOOLS = {"argocd": argocd.render, "flux": flux.render}
