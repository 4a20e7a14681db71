"""Reads a commit through git's plumbing, which touches neither the working tree nor the index."""

import io
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from fleetgen.core.findings import Unavailable


def _git(*arguments: str, stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    try:
        return subprocess.run(["git", *arguments], input=stdin, capture_output=True, check=False)
    except OSError as error:
        raise Unavailable(f"`fleetgen diff` needs git: {error.strerror}") from error


def _output(*arguments: str, stdin: bytes = b"") -> bytes:
    done = _git(*arguments, stdin=stdin)
    if done.returncode:
        reason = done.stderr.decode(errors="replace").strip().removeprefix("fatal: ")
        raise Unavailable(f"git {arguments[0]} failed: {reason}")
    return done.stdout


@dataclass(frozen=True)
class Commit:
    top: Path
    id: str

    @staticmethod
    def named(ref: str) -> "Commit":
        """Resolve a git ref to a commit, or raise `Unavailable` with advice on fetching it."""
        top = Path(_output("rev-parse", "--show-toplevel").decode().removesuffix("\n")).resolve()
        found = _git("rev-parse", "--verify", "--quiet", "--end-of-options", f"{ref}^{{commit}}")
        if found.returncode == 0:
            return Commit(top, found.stdout.decode().strip())
        if _output("rev-parse", "--is-shallow-repository").strip() == b"true":
            raise Unavailable(
                f'this shallow clone has no commit "{ref}"; run `git fetch --unshallow`, '
                "or give actions/checkout `fetch-depth: 0`"
            )
        raise Unavailable(
            f'git knows no commit "{ref}"; run `git fetch`, or name a remote branch, as in origin/main'
        )

    def relative(self, path: Path) -> Path:
        """Return a path relative to the repository root."""
        if not path.resolve().is_relative_to(self.top):
            raise Unavailable(f"{path} is outside the git repository, so no commit has it")
        return path.resolve().relative_to(self.top)

    def read(self, is_wanted: Callable[[Path], bool]) -> dict[Path, bytes]:
        """Return the contents of the commit's wanted regular files, by path from the repository root."""
        blobs = {}
        for line in _output("ls-tree", "-r", "-z", "--full-tree", self.id).split(b"\0")[:-1]:
            about, _, name = line.partition(b"\t")
            path = Path(name.decode(errors="replace"))
            if about.startswith(b"100") and ".." not in path.parts and is_wanted(path):
                blobs[path] = about.split()[2]
        request = b"".join(blob + b"\n" for blob in blobs.values())
        answer, files = io.BytesIO(_output("cat-file", "--batch", stdin=request)), {}
        for path in blobs:
            size = answer.readline().split()[-1]
            if not size.isdigit():
                raise Unavailable(f"git has no content for {path} at {self.id}; run `git fetch`")
            files[path] = answer.read(int(size) + 1)[:-1]
        return files
