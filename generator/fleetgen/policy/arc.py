"""The settings of Actions Runner Controller (ARC), which clusters and runners inherit."""

import re
from typing import Annotated

from pydantic import PlainValidator

from fleetgen.core.errors import INVALID_VALUE
from fleetgen.policy.fields import (
    ChartVersion,
    Namespace,
    ObjectName,
    Raw,
    ReleaseName,
    Repository,
    Text,
    matching,
)
from fleetgen.policy.model import Invalid, Model, key


def _secret_name(value: object) -> str:
    # Never quote the value in the error, because it may be the credential itself.
    if not isinstance(value, str) or not re.fullmatch(
        r"[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?", value
    ):
        raise Invalid(
            INVALID_VALUE,
            "`secret` is not the name of a Secret",
            "create the Secret outside git, and give its name here, never its content",
        )
    return value


class Controller(Model):
    """The ARC controller."""

    install: bool = key(
        "Whether to render the controller's Helm release. Set false if it is managed elsewhere.",
        True,
    )
    namespace: Namespace = key(
        "The namespace of the controller and of every listener.", "arc-systems"
    )
    release: ReleaseName = key(
        "The controller's Helm release name. To take over an existing release, give its name.",
        "arc",
    )
    service_account: ObjectName | None = key(
        "The controller's service account. Default: the chart's, `<release>-gha-rs-controller`.",
        None,
    )
    values: Raw | None = key("Extra Helm values for the controller's chart.", None)

    @property
    def account(self) -> str:
        """Return the controller's service account: the stated name, or else the chart's default."""
        base = "gha-rs-controller"
        by_the_chart = self.release if base in self.release else f"{self.release}-{base}"
        return self.service_account or by_the_chart[:63].removesuffix("-")


class Arc(Model):
    """Actions Runner Controller settings. A cluster or a runner may override them."""

    url: (
        Annotated[
            str,
            matching(
                r"https?://[\w.:-]+(/[\w.-]+){1,2}/?",
                "the URL of a GitHub organization, repository or enterprise",
                "https://github.com/my-org",
            ),
        ]
        | None
    ) = key(
        "The URL of the GitHub organization, repository or enterprise. Required for runners.", None
    )
    secret: Annotated[str, PlainValidator(_secret_name, json_schema_input_type=str)] | None = key(
        "The name of the Secret with GitHub credentials. Required for scale sets.", None
    )
    prefix: Annotated[
        Text, matching(r"([a-z0-9][-a-z0-9._]*)?", "the start of a runner's name", "staging-")
    ] = key("A prefix for each runner's name and `runsOn` labels on GitHub.", "")
    version: ChartVersion = key("The version of both ARC charts.", "0.14.2")
    repository: Repository | None = key("A fork or mirror of the charts' repository.", None)
    namespace: Namespace = key("The namespace of the runner pods.", "arc-runners")
    scale_sets: bool = key(
        "Set false to uninstall the scale sets but keep the controller, so that the controller "
        "can be upgraded.",
        True,
    )
    controller: Controller = key("The controller that serves the scale sets.", Controller)
