"""`render` replaces and prunes only what this policy wrote at that path."""

import os
import shutil
from pathlib import Path

import pytest
import yaml

from tests.support import HEAD, files_in, git, policy
from tests.test_compatibility import STORED

RECORD = Path("rendered/prod/.fleetgen")
RUNNERS = Path("rendered/prod/values/runners")
RELEASED = [name for name in STORED if name.startswith("1.0.0/")]


def fleet(*runners, cluster="prod"):
    return policy(runners={name: {} for name in runners}).replace("  prod:", f"  {cluster}:")


@pytest.fixture
def render(fleetgen, write_policy):
    def render(text, name="fleet.yaml", *options):
        return fleetgen("render", "-f", write_policy(text, name), *options)

    return render


def test_check_names_stale_missing_and_orphaned_files_and_writes_nothing(render, fleetgen):
    assert render(fleet("a", "b"), "fleet.yaml", "--check").exit_code == 1
    assert not Path("rendered").exists()
    fleetgen("render")
    assert fleetgen("render", "--check").exit_code == 0
    before = files_in("rendered")
    result = render(policy(runners={"a": {"max": 2}, "c": {}}), "fleet.yaml", "--check")
    assert result.exit_code == 1
    for word, name in (("stale", "a"), ("orphaned", "b"), ("missing", "c")):
        assert f"{word:<8} {RUNNERS}/{name}.yaml" in result.stdout
    assert files_in("rendered") == before


def test_a_removed_runner_and_a_renamed_cluster_are_pruned(render):
    render(fleet("a", "b"))
    render(fleet("a"))
    assert [path.name for path in RUNNERS.iterdir()] == ["a.yaml"]
    render(fleet("a", cluster="next"))
    assert [path.name for path in Path("rendered").iterdir()] == ["next"]


def test_two_policies_share_an_output(render, fleetgen):
    render(fleet("a"))
    first = files_in("rendered/prod")
    assert render(fleet("b", cluster="lab"), "lab.yaml").exit_code == 0
    assert files_in("rendered/prod") == first
    for name in ("fleet", "lab"):
        result = fleetgen("render", "--check", "-f", f"policies/{name}.yaml")
        assert (result.exit_code, "note:" in result.stderr) == (0, False)


def test_two_projects_of_the_same_layout_share_an_output(fleetgen, monkeypatch, tmp_path):
    for team in ("east", "west"):
        (tmp_path / team / "policies").mkdir(parents=True)
        monkeypatch.chdir(tmp_path / team)
        Path("policies/fleet.yaml").write_text(fleet("a", cluster=team))
        fleetgen("render", "--out", "../deploy")
    assert sorted(path.name for path in (tmp_path / "deploy").iterdir()) == ["east", "west"]


def test_a_second_policy_cannot_take_a_cluster_of_the_first(render):
    render(fleet("a"))
    before = files_in("rendered")
    result = render(fleet("b"), "other.yaml")
    assert result.exit_code == 1
    assert "error[foreign-file]: the policy policies/fleet.yaml also renders" in result.stderr
    assert files_in("rendered") == before


def test_a_policy_that_was_moved_keeps_its_clusters(render):
    render(fleet("a", "b"))
    Path("policies/fleet.yaml").unlink()
    assert render(fleet("a"), "ünï code.yaml").exit_code == 0
    assert [path.name for path in RUNNERS.iterdir()] == ["a.yaml"]
    render(fleet("a", cluster="next"), "ünï code.yaml")
    assert not Path("rendered/prod").exists()


@pytest.mark.parametrize("record", ["kept", "deleted", "emptied"])
def test_copies_stay_and_are_no_orphans(record, render, fleetgen):
    render(fleet("a", "b"))
    if record != "kept":
        RECORD.unlink() if record == "deleted" else RECORD.write_text("")
    shutil.copytree("rendered/prod", "rendered/backup")
    (RUNNERS / "mine.yaml").write_text((RUNNERS / "b.yaml").read_text().replace(": b", ": mine"))
    backup = files_in("rendered/backup")
    assert fleetgen("render", "--check").exit_code == 0
    assert render(fleet("a")).exit_code == 0
    assert sorted(path.name for path in RUNNERS.iterdir()) == ["a.yaml", "mine.yaml"]
    assert files_in("rendered/backup") == backup


def test_a_copy_is_not_replaced_when_the_policy_comes_to_need_its_path(render):
    render(fleet("a"))
    shutil.copytree("rendered/prod", "rendered/next")
    shutil.copy(RUNNERS / "a.yaml", RUNNERS / "b.yaml")
    before = files_in("rendered")
    assert f"{RUNNERS}/b.yaml:1:1: error[foreign-file]" in render(fleet("a", "b")).stderr
    assert "rendered/next:1:1: error[foreign-file]" in render(fleet("a", cluster="next")).stderr
    assert files_in("rendered") == before


def test_a_record_with_a_merge_conflict_is_written_anew(render):
    render(fleet("a", "b"))
    conflict = "<<<<<<< ours\n- values/runners/b.yaml\n=======\n- x\n>>>>>>> theirs\n"
    RECORD.write_text(RECORD.read_text().replace("- values/runners/b.yaml\n", conflict))
    assert render(fleet("a")).exit_code == 0
    assert "<<<" not in RECORD.read_text()
    assert not (RUNNERS / "b.yaml").exists()


def test_only_a_readme_of_another_release_is_excused(render, fleetgen):
    render(fleet("a"))
    readme = Path("rendered/prod/README.md")
    readme.write_text(readme.read_text() + "More.\n")
    assert fleetgen("render", "--check").exit_code == 1
    RECORD.write_text(RECORD.read_text().replace("version: ", "version: 0."))
    result = fleetgen("render", "--check")
    assert result.exit_code == 0
    assert "they reach no cluster: prod/.fleetgen, prod/README.md" in result.stderr
    fleetgen("render")
    assert "note:" not in fleetgen("render", "--check").stderr


@pytest.mark.parametrize("name", RELEASED)
def test_all_of_a_released_tree_is_pruned_once_stale_but_no_copy(name, render):
    shutil.copytree(STORED[name], ".", dirs_exist_ok=True)
    output = yaml.safe_load(Path("policies/fleet.yaml").read_text()).get("output", "rendered")
    cluster = min(path.name for path in Path(output).iterdir())
    copies = set()
    for path in list(Path(output).rglob("*.yaml")):
        copies.add(shutil.copy(path, path.with_stem(f"{path.stem}-copy")).relative_to(output))
    assert render(HEAD + f"output: {output}\nclusters: {{{cluster}: {{}}}}").exit_code == 0
    own = {
        Path(cluster, file) for file in (".fleetgen", "README.md", "manifests/kustomization.yaml")
    }
    assert set(map(Path, files_in(output))) == copies | own


def test_a_second_policy_leaves_a_released_tree_alone_and_says_so(render):
    shutil.copytree(STORED["1.0.0/example"], ".", dirs_exist_ok=True)
    before = files_in("rendered")
    for _ in range(2):
        assert "rendered/ci is left alone" in render(fleet("a"), "other.yaml").stderr
    assert before.items() <= files_in("rendered").items()


def test_diff_does_not_take_the_files_of_others_for_deleted(render, fleetgen):
    render(fleet("a"))
    render(fleet("b", cluster="lab"), "lab.yaml")
    shutil.copy(RUNNERS / "a.yaml", RUNNERS / "copy.yaml")
    for command in (["init"], ["add", "."], ["commit", "--message=both"]):
        git(*command)
    assert fleetgen("diff", "HEAD").stdout == "No change against HEAD.\n"


@pytest.mark.parametrize("command", [["render"], ["render", "--check"], ["diff", "HEAD"]], ids=str)
@pytest.mark.parametrize("folder", ["infra/policies", "infra/rendered/ci", "docs", "."])
@pytest.mark.parametrize("is_released", [True, False])
def test_from_another_folder_a_command_stops_and_says_where_to_run(
    command, folder, is_released, fleetgen, monkeypatch, tmp_path
):
    project = shutil.copytree(STORED["1.0.0/example"], tmp_path / "infra")
    git("init")
    Path("docs").mkdir()
    monkeypatch.chdir(project)
    Path("policies/fleet.yaml").write_text(fleet("a", cluster="ci"))
    assert is_released or fleetgen("render").exit_code == 0
    before = files_in(tmp_path)
    monkeypatch.chdir(tmp_path / folder)
    result = fleetgen(*command, "-f", project / "policies/fleet.yaml")
    assert (result.exit_code, f"run this command in {project}\n" in result.stderr) == (2, True)
    assert files_in(tmp_path) == before


def test_a_second_tree_is_written_when_that_is_meant(
    render, fleetgen, monkeypatch, tmp_path_factory
):
    render(fleet("a"))
    path = Path("policies/fleet.yaml").absolute()
    monkeypatch.chdir("policies")
    assert f"run this command in {path.parent.parent}" in fleetgen("render").stderr
    assert fleetgen("render", "-f", path, "--out", "copy").exit_code == 0
    monkeypatch.chdir(tmp_path_factory.mktemp("unrelated"))
    assert fleetgen("render", "-f", path).exit_code == 0
    assert RECORD.exists()


def test_the_usual_layout_decides_where_nothing_was_rendered_yet(fleetgen, monkeypatch):
    shutil.copytree(STORED["1.0.0/example"], ".", dirs_exist_ok=True)
    Path("team/policies").mkdir(parents=True)
    Path("team/policies/fleet.yaml").write_text(fleet("a", cluster="ci"))
    monkeypatch.chdir("team/policies")
    assert fleetgen("render", "-f", "fleet.yaml").exit_code == 2
    monkeypatch.chdir("..")
    assert fleetgen("render").exit_code == 0


def test_one_shared_name_does_not_give_a_second_policy_a_whole_released_tree(render):
    shutil.copytree(STORED["1.0.0/clouds"], ".", dirs_exist_ok=True)
    before = files_in("rendered/aks")
    assert "rendered/aks is left alone" in render(fleet("a", cluster="gke"), "second.yaml").stderr
    assert files_in("rendered/aks") == before


def test_a_released_tree_without_its_readme_is_rendered_again(render):
    render(fleet("a"))
    for path in (RECORD, RECORD.with_name("README.md")):
        path.unlink()
    assert render(policy(runners={"a": {"max": 1}})).exit_code == 0


def test_a_file_that_an_older_release_added_is_replaced_or_else_pointed_out(render):
    render(fleet("a"))
    record = RECORD.read_text()
    render(fleet("a", "b", "c"))
    RECORD.write_text(record)
    result = render(policy(runners={"a": {}, "b": {"max": 1}}))
    assert (result.exit_code, f"{RUNNERS}/c.yaml is left alone" in result.stderr) == (0, True)


def test_diff_follows_a_policy_that_was_renamed(render, fleetgen):
    render(fleet("a"))
    for command in (["init"], ["add", "."], ["commit", "--message=first"]):
        git(*command)
    git("mv", "policies/fleet.yaml", "policies/new.yaml")
    assert fleetgen("diff", "HEAD", "-f", "policies/new.yaml").stdout.endswith(
        "No change against HEAD.\n"
    )


@pytest.mark.parametrize("new_name", ["policies/prod.yaml", "policies/old/fleet.yml", "a/b.yaml"])
@pytest.mark.parametrize("is_included", [False, True])
@pytest.mark.parametrize("options", [(), ("--out", "deploy")], ids=str)
def test_a_renamed_policy_keeps_its_output_when_another_takes_its_name(
    new_name, is_included, options, render, fleetgen, write_policy
):
    def text(path):
        part = os.path.relpath("policies/parts/prod.yaml", Path(path).parent)
        return f"{HEAD}include: [{part}]\n" if is_included else fleet("a", "b")

    folder = Path(options[-1] if options else "rendered", "prod")
    write_policy(fleet("a", "b").removeprefix(HEAD), "parts/prod.yaml")
    render(text("policies/fleet.yaml"), "fleet.yaml", *options)
    before = files_in(folder)
    write_policy(text(new_name), f"../{new_name}")
    for check in ((), (), ("--check",)):
        result = render(fleet("c", cluster="dev"), "fleet.yaml", *options, *check)
        assert (result.exit_code, files_in(folder)) == (0, before)
        assert f"{folder} is left alone, as {new_name} seems to define" in result.stderr

    assert render(fleet("a"), f"../{new_name}", *options).exit_code == 0
    assert f"policy: ../{new_name}\n" in (folder / ".fleetgen").read_text()
    assert not (folder / "values/runners/b.yaml").exists()
    assert "note:" not in fleetgen("render", "--check", *options).stderr


def test_two_policies_may_swap_their_names(render, write_policy):
    render(fleet("a"))
    render(fleet("b", cluster="lab"), "lab.yaml")
    before = files_in("rendered").keys()
    write_policy(fleet("a"), "lab.yaml")
    for text, name in ((fleet("b", cluster="lab"), "fleet.yaml"), (fleet("a"), "lab.yaml")):
        assert (render(text, name).exit_code, files_in("rendered").keys()) == (0, before)


@pytest.mark.parametrize("text", [fleet("a") + "a: [", HEAD + "include: [moved/*.yaml]"])
def test_a_renamed_policy_keeps_its_output_while_it_has_an_error(text, render, write_policy):
    render(fleet("a"))
    write_policy(text, "prod.yaml")
    assert render(fleet("a", cluster="dev")).exit_code == 0
    assert RECORD.exists()


def test_a_policy_with_an_error_does_not_lose_its_cluster_to_a_second(render, write_policy):
    render(fleet("a"))
    write_policy(fleet("a") + "a: [")
    assert "error[foreign-file]" in render(fleet("b"), "other.yaml").stderr


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lab.yaml", fleet("prod", cluster="lab")),
        ("staging.yaml", fleet("a") + "output: staging"),
        ("parts/prod.yaml", fleet("a").removeprefix(HEAD)),
        ("../tests/cases/fleet.yaml", fleet("a")),
    ],
    ids=["same-word", "other-output", "no-longer-included", "sample"],
)
def test_a_removed_cluster_is_pruned_though_another_file_names_it(name, text, render, write_policy):
    render(fleet("a"))
    write_policy(text, name)
    render(fleet("a", cluster="dev"))
    assert not RECORD.parent.exists()


def test_a_removed_cluster_is_pruned_though_another_project_renders_its_like(render, tmp_path):
    render(fleet("a"))
    for folder in ("policies", "rendered"):
        shutil.copytree(folder, tmp_path / "team" / folder)
    render(fleet("a", cluster="dev"))
    assert not RECORD.parent.exists()
