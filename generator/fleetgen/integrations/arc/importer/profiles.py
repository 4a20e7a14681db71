"""Moves the settings that imported runners have in common into profiles."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

from fleetgen.commands.importing.patches import beyond, common
from fleetgen.core.data import Json
from fleetgen.kube.names import UniqueNames

_OWN_KEYS = ("min", "max", "release", "runsOn")  # clearer on each runner, even when equal
_LEAST_SAVING = 4  # a profile must remove at least this many repeated values
_MAX_DEPTH = 3


def _facts(data: Any, path: str = "") -> Iterator[str]:
    """Flatten data into one `path=value` string per leaf, so that shared values can be counted."""
    if isinstance(data, dict) and data:
        for key, value in data.items():
            yield from _facts(value, f"{path}.{key}")
    elif isinstance(data, list) and data and all(isinstance(item, dict) for item in data):
        for index, item in enumerate(data):
            yield from _facts(
                {k: v for k, v in item.items() if k != "name"},
                f"{path}[{index}:{item.get('name')}]",
            )
    else:
        yield f"{path}={json.dumps(data)}"


def with_profiles(runners: Mapping[str, Json]) -> tuple[dict[str, Json], dict[str, Json]]:
    """Factor shared settings into profiles, and return the profiles and the runners that extend
    them.
    """
    profiles: dict[str, Json] = {}
    free_names = UniqueNames()
    remaining = {
        name: {k: v for k, v in settings.items() if k not in _OWN_KEYS}
        for name, settings in runners.items()
    }
    parents: dict[str, Json] = {name: {} for name in runners}

    def factor(names: list[str], depth: int) -> None:
        while depth <= _MAX_DEPTH and (
            members := _most_alike({name: remaining[name] for name in names})
        ):
            shared = common([remaining[name] for name in members])
            profile = free_names.take(_name_for(members, len(members) == len(runners)))
            profiles[profile] = parents[members[0]] | shared
            for name in members:
                remaining[name], parents[name] = (
                    beyond(shared, remaining[name]),
                    {"extends": [profile]},
                )
            factor(members, depth + 1)
            taken = set(members)
            names = [name for name in names if name not in taken]

    factor(list(runners), 1)
    own = {
        name: {key: settings[key] for key in _OWN_KEYS if key in settings}
        for name, settings in runners.items()
    }
    return profiles, {name: parents[name] | own[name] | remaining[name] for name in runners}


def _most_alike(layers: Mapping[str, Json]) -> list[str]:
    """Return the names of the runners that will share the next profile.

    Choose all runners if they have enough settings in common, or else the group whose profile
    removes the most repetition. Return an empty list if no profile removes enough.
    """
    holders = defaultdict(list)
    for name, layer in layers.items():
        for fact in _facts(layer):
            holders[fact].append(name)
    groups = Counter(tuple(names) for names in holders.values() if len(names) > 1)
    for group in sorted(groups, key=lambda g: (len(g) < len(layers), -groups[g] * (len(g) - 1))):
        shared = common([layers[name] for name in group])
        if shared and len(list(_facts(shared))) * (len(group) - 1) >= _LEAST_SAVING:
            return list(group)
    return []


def _name_for(members: list[str], is_everyone: bool) -> str:
    """Name a profile `base` if every runner extends it, or else after the words common to its
    runners' names.
    """
    words = [member.split("-") for member in members]
    shared = [word for word in words[0] if all(word in member_words for member_words in words)]
    return "base" if is_everyone else "-".join(shared) or "shared"
