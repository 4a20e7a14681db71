"""The file in each cluster's folder that says which policy wrote which files there."""

import re
from dataclasses import dataclass
from urllib.parse import quote, unquote

from fleetgen.core.ownership import marked


@dataclass(frozen=True)
class Record:
    cluster: str  # the folder that the record was written to, which reveals a copied folder
    policy: str | None  # the policy's path from the output folder; None if that is not known
    version: str | None  # of fleetgen
    files: frozenset[str]  # within the cluster's folder

    @staticmethod
    def parse(text: str) -> "Record | None":
        """Parse the record of which policy wrote which files, or return None if it is damaged.

        Parsing is line by line, so a record with a merge conflict lists the files of both sides.
        """
        fields = dict(re.findall(r"(?m)^(cluster|policy|version): ([!-~]+)$", text))
        if len(fields) < 3 or "%00" in fields["policy"]:
            return None
        policy = unquote(fields["policy"], errors="surrogateescape")
        files = frozenset(re.findall(r"(?m)^- (.+)$", text))
        return Record(fields["cluster"], policy, fields["version"], files)

    def text(self) -> str:
        lines = [
            "# Commit this file: `render` replaces and prunes only what it lists.",
            f"cluster: {self.cluster}",
            f"policy: {quote(self.policy or '', errors='surrogateescape')}",
            f"version: {self.version}",
            "files:",
            *(f"- {path}" for path in sorted(self.files)),
        ]
        return marked("\n".join(lines) + "\n", is_markdown=False)
