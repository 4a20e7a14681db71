"""What `fleetgen diff` says of changes that ARC does not carry out as one would expect."""

import pytest
import yaml

from tests.support import HEAD, consequences

KUBERNETES, NOVOLUME = {"mode": "kubernetes"}, {"mode": "kubernetes-novolume"}
OWN_ACCOUNT = {"pod": {"spec": {"serviceAccountName": "mine"}}}
TWO_MERGES = "Take two merges"


def fleet(arc=None, **runner):
    east = {"arc": arc or {}, "gitops": {"tool": "flux"}}
    runners = {"ci": {"clusters": "east"} | runner}
    return HEAD + yaml.safe_dump({"clusters": {"east": east, "west": {}}, "runners": runners})


def of_kind(kind, change, before, after):
    return [text for found, text in consequences(change, before, after) if found == kind]


@pytest.mark.parametrize(
    ("before", "after", "words"),
    [
        (
            {},
            {"clusters": "west"},
            "moves from east/arc-runners to west/arc-runners. The new scale set would reuse",
        ),
        (
            {},
            {"namespace": "ci"},
            "moves from east/arc-runners to east/ci. The new scale set would reuse",
        ),
        ({"group": "A"}, {"group": "a", "clusters": "west"}, "The new scale set would reuse"),
        ({}, {"release": "other"}, 'moves from release "ci" to "other"'),
        ({}, KUBERNETES, "*-no-permission Terminating"),
        ({"mode": "dind"}, NOVOLUME, "*-no-permission Terminating"),
        ({}, OWN_ACCOUNT, "*-no-permission Terminating"),
        (KUBERNETES, {}, "*-kube-mode Terminating"),
        (KUBERNETES, KUBERNETES | OWN_ACCOUNT, "*-kube-mode Terminating"),
    ],
)
def test_what_takes_two_merges(before, after, words, change):
    [text] = of_kind("recreation", change, fleet(**before), fleet(**after))
    assert words in text
    assert TWO_MERGES in text


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"mode": "dind"}),
        (KUBERNETES, NOVOLUME),
        (OWN_ACCOUNT, {}),
        (OWN_ACCOUNT, OWN_ACCOUNT | KUBERNETES),
        ({}, {"clusters": "west", "group": "west"}),
        ({}, {"clusters": ["east", "west"], "overrides": {"west": {"group": "west"}}}),
    ],
)
def test_what_takes_one(before, after, change):
    assert of_kind("recreation", change, fleet(**before), fleet(**after)) == []


def test_removing_a_group_leaves_the_set_in_it_and_orphans_a_listener(change):
    stays, listener = of_kind("sync", change, fleet(group="ml"), fleet())
    assert 'stays in the GitHub group "ml"; to move it, set `group: Default`' in stays
    assert "delete the older AutoscalingListener" in listener


def test_naming_the_default_group_moves_the_set(change):
    [text] = of_kind("sync", change, fleet(group="ml"), fleet(group="Default"))
    assert "second listener" in text


def test_stating_the_sets_name_replaces_its_runners(change):
    found = consequences(change, fleet(values={"runnerScaleSetName": None}), fleet())
    assert found == [("rollout", 'runner set "ci" replaces its idle runners and its listener')]


def test_taking_the_controller_over_names_the_release_that_it_must_be(change):
    sides = (
        fleet({"controller": {"install": install, "release": "gh"}}) for install in (False, True)
    )
    [text] = of_kind("sync", change, *sides)
    assert "as the release arc-systems/gh. If the running controller is another release" in text


OLD, NEW, OFF = {"version": "0.13.1"}, {"version": "0.14.2"}, {"scaleSets": False}


@pytest.mark.parametrize(
    ("before", "after", "is_safe"),
    [
        (OLD, OLD | OFF, True),
        (OLD | OFF, NEW | OFF, True),
        (NEW | OFF, NEW, True),
        ({"version": "0.14.0"}, NEW, True),
        (OLD, NEW, False),
        (NEW, OLD, False),
        (OLD, NEW | OFF, False),
        (OLD | OFF, NEW, False),
        ({"version": "0.11.0"}, {"version": "0.11.1"}, False),
    ],
)
def test_an_upgrade_takes_three_merges(before, after, is_safe, change):
    found = consequences(change, fleet(before), fleet(after))
    assert any("Take three merges" in text for _, text in found) != is_safe
    assert not any("by hand" in text for _, text in found)
