"""Renders the Argo CD or Flux objects. Applying one root object syncs every release and manifest."""

from fleetgen.render.gitops import argocd, flux

TOOLS = {"argocd": argocd.render, "flux": flux.render}
