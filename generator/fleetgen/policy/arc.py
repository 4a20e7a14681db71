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

    install: bool = key("Render its Helm release. False if it is managed elsewhere.", True)
    namespace: Namespace = key("Where it, and every listener, runs.", "arc-systems")
    release: ReleaseName = key("Its Helm release. To take yours over, give its name.", "arc")
    service_account: ObjectName | None = key(
        "Its service account. Default: the chart's, `<release>-gha-rs-controller`.", None
    )
    values: Raw | None = key("Further values for its chart.", None)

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
    ) = key("The GitHub organization, repository or enterprise. Required for runners.", None)
    secret: Annotated[str, PlainValidator(_secret_name, json_schema_input_type=str)] | None = key(
        "The name of the Secret with GitHub credentials. Required for scale sets.", None
    )
    prefix: Annotated[
        Text, matching(r"([a-z0-9][-a-z0-9._]*)?", "the start of a runner's name", "staging-")
    ] = key("Put before each runner's name and `runsOn`, as GitHub sees them.", "")
    version: ChartVersion = key("The version of both ARC charts.", "0.14.2")
    repository: Repository | None = key("A fork or mirror of the charts' repository.", None)
    namespace: Namespace = key("Where runner pods run.", "arc-runners")
    scale_sets: bool = key(
        "False uninstalls the scale sets and keeps their controller, so that it can be upgraded.",
        True,
    )
    controller: Controller = key("The controller that serves the scale sets.", Controller)
