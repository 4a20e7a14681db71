"""Users' text stays text in a cluster's README."""

import json
import re
import subprocess

import pytest

from fleetgen.render.engine import fill
from fleetgen.render.parts import CONTROLLERS, Chart, File, Release
from tests.support import adopting, build, sample

BREAKOUT = "x\n```\n# Heading\n![](https://example.com/a.png)\n\x1b[0m\u202e"


def readme_with_role(name):
    manifest = sample("raycluster", "groupName: big", f"groupName: {json.dumps(name)}")
    return build(adopting(), manifest).files["prod/README.md"]


@pytest.mark.parametrize(
    ("name", "label"),
    [
        ("gpu_workers-2.a", "gpu_workers-2.a"),
        ("two words", "two words"),
        ("größe", "größe"),
        ('a"] --> b["c', "a#34;#93; #45;#45;#62; b#91;#34;c"),
        ("it's", "it#39;s"),
        ("<b>&#35;", "#60;b#62;#38;#35;35#59;"),
        ("%%{init}%%", "#37;#37;#123;init#125;#37;#37;"),
        ("_a_ *b* $$c$$", "#95;a#95; #42;b#42; #36;#36;c#36;#36;"),
        ("fa:fa-car", "fa#58;fa-car"),
        ("direction TB", "direction#32;TB"),
        ("a\n```\x1b\u202eb", "a #96;#96;#96; b"),
    ],
    ids=ascii,
)
def test_a_role_name_is_one_label_in_the_diagram(name, label):
    assert f'\n  e1["w/{label}"]\n' in readme_with_role(name)


def test_a_role_name_adds_no_line_or_control_character():
    readme = readme_with_role(BREAKOUT)
    assert readme.count("\n") == readme_with_role("x").count("\n")
    assert not re.search("[\x1b\u202e]", readme)


def test_a_word_of_a_command_stays_on_its_line_and_keeps_its_value():
    version = "1'\\\n```\n\x1b"
    release = Release(
        "r", "n", Chart("oci://a", "c", version), {}, File("v.yaml", "", None), "x", CONTROLLERS
    )
    command = fill("helm-install.sh", release=release)
    assert "\n```" not in command
    script = f'helm() {{ printf %s "$6"; }}\n{command}'
    assert subprocess.check_output(["bash", "-c", script], text=True) == version
