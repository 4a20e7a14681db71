import signal

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from fleetgen.cli.main import main
from fleetgen.integrations import registry
from tests.support import git

registry()  # some tests read the rules before any policy is compiled

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=HealthCheck
)
settings.load_profile("seeded")


@pytest.fixture
def fleetgen(tmp_path, monkeypatch):
    """Runs the command in an empty working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(*arguments, **options):
        return CliRunner().invoke(
            main, list(map(str, arguments)), catch_exceptions=False, **options
        )

    return run


@pytest.fixture
def write_policy(tmp_path):
    def write(text, name="fleet.yaml"):
        path = tmp_path / "policies" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    return write


@pytest.fixture
def change(fleetgen, write_policy):
    """Commits one policy with its output, and leaves another in the working tree."""

    def change(before, after, *options):
        git("init", "--quiet")
        write_policy(before)
        assert fleetgen("render").exit_code == 0
        git("add", ".")
        git("commit", "--quiet", "--message=before")
        write_policy(after)
        result = fleetgen("diff", "HEAD", *options)
        assert result.exit_code == 0, result.output
        return result.stdout

    return change
