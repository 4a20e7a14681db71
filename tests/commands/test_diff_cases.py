"""The pull-request comment is true: the field cases of `diff`, and their kin."""

import json
import re
from pathlib import Path

import pytest

from tests.support import CASES, CPU, adopting, consequences, git, gpus, job, policy, sample

ARGO = {"gitops": {"tool": "argocd", "repo": "https://example.com/fleet.git"}}
FLUX = {"gitops": {"tool": "flux"}}
CLAIM = "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {name: data}\n"
CRD = "apiVersion: apiextensions.k8s.io/v1\nkind: CustomResourceDefinition\nmetadata: {name: a.b.io}\n"
NAMESPACE = "apiVersion: v1\nkind: Namespace\nmetadata: {name: prod}\n"


def edited(name, old, new):
    """Return a field case before and after an edit."""
    text = re.sub(r"(?m)^#.*\n", "", (CASES / "field" / f"{name}.yaml").read_text())
    assert re.search(old, text)
    return text, re.sub(old, new, text)


def texts(found, kind=None):
    return [text for each, text in found if kind in (None, each)]


def manifest(*documents):
    return "---\n".join([sample("deployment"), *documents])


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_a_new_warning_is_listed_with_the_fix_for_its_cause(form, change):
    sides = edited("diff/diff-hides-new-warning", "max: 8}", "max: 8, borrowGpuNodes: true}")
    output = change(*sides, "--format", form).replace("\\", "")
    assert "nothing-to-borrow" in output
    assert "tolerate: [fleet=l4]" in output


def test_a_finding_is_resolved_only_if_it_is_gone_and_added_only_if_it_is_new(change):
    def fleet(first, second, third):
        runners = {"a": {"max": first}, "b": {"max": second}, "c": {"max": third}}
        return policy({"cpu": CPU}, runners=runners)

    sides = fleet(999, 999, 999), "# moves every line\n" + fleet(1, 999, 5000)
    found = json.loads(change(*sides, "--format=json"))["findings"]
    names = {key: [each["message"].split('"')[1] for each in found[key]] for key in found}
    assert names == {"added": ["c"], "resolved": ["a"]}
    assert found["resolved"][0]["file"] == "policies/fleet.yaml"


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_a_dropped_pool_shows_the_budget_and_who_suffers(form, change):
    output = change(*edited("diff/pool-dropped", r" +a100: .*\n", ""), "--format", form)
    assert re.search(r"22\W* of 16", output)
    assert re.search(r'fragmented-gpus.*"train"', output)


def test_listings_and_readmes_are_left_out(change):
    output = change(*edited("diff/diff-list-cut-before-change", "f: {}", "f: {}, g: {}"))
    assert "added east/manifests/configmap-linux-x86-large-g-job-template.yaml" in output
    assert "kustomization" not in output
    assert "README" not in output


def test_a_value_that_only_changes_its_type_is_listed(change, write_policy):
    other = "apiVersion: x.io/v1\nkind: T\nmetadata: {name: t}\nspec: {%s}\n"
    write_policy(manifest(other % "a: 1, b: 1.10, c: [0]"), "m.yaml")
    write_policy(manifest(other % 'a: true, b: "1.10", c: [false]'), "next.yaml")
    output = change(adopting(), adopting(manifest="next.yaml"))
    assert 'spec.a: 1 -> true\n  spec.b: 1.1 -> "1.10"\n  spec.c: [0] -> [false]\n' in output


def test_replaced_nodes_are_not_also_said_to_stay(change):
    sharing = "l4: {sharing: {strategy: mps, replicas: 2}, "
    found = consequences(change, *edited("diff/diff-nodes-replaced-and-stay", "l4: {", sharing))
    [text] = (each for each in texts(found) if each.startswith('NodePool "l4"'))
    assert "all its nodes are replaced" in text


def test_a_set_that_must_be_recreated_is_not_also_said_to_keep_its_runners(change):
    sides = (policy(runners={"ci": keys}) for keys in ({"max": 1}, {"max": 2, "namespace": "b"}))
    found = consequences(change, *sides)
    assert texts(found, "recreation")
    assert not texts(found, "rollout")


def test_an_object_whose_file_is_renamed_is_still_the_same_object(change, write_policy):
    write_policy(manifest(CLAIM).replace("namespace: team", "labels: {}"), "m.yaml")
    prod = {"manifest": "m.yaml", "namespace": "prod"}
    after = {"prod": prod | {"image": "x/y:2"}, "staging": prod | {"namespace": "staging"}}
    output = change(policy(workloads={"prod": prod}), policy(workloads=after), "--format=json")
    found = [(c["kind"], c["text"], c["images"]) for c in json.loads(output)["consequences"]]
    assert found == [
        ("rollout", 'Deployment "prod/deployment" replaces its pods', ["x/y:2"]),
        ("addition", 'Deployment "staging/deployment"', []),
        ("addition", 'Namespace "staging"', []),
        ("addition", 'PersistentVolumeClaim "staging/data"', []),
    ]


@pytest.mark.parametrize("cluster", [ARGO, FLUX], ids=["argocd", "flux"])
@pytest.mark.parametrize("document", [CLAIM, CRD], ids=["claim", "crd"])
def test_a_loss_of_data_comes_first(cluster, document, change, write_policy):
    config = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: a}\n"
    write_policy(manifest(config, document), "m.yaml")
    write_policy(manifest(), "next.yaml")
    output = change(adopting(None, cluster), adopting(None, cluster, manifest="next.yaml"))
    assert re.match(
        r"Deleted\n  - prod: (Persistent|Custom).* is deleted, and with it .*data", output
    )


def test_a_claim_that_moves_to_another_namespace_loses_its_data(change, write_policy):
    write_policy(CLAIM, "m.yaml")
    found = consequences(change, *(adopting(None, FLUX, namespace=name) for name in "ab"))
    assert found[0][1].startswith('PersistentVolumeClaim "a/data" is deleted, and with it the data')


@pytest.mark.parametrize(
    ("options", "rest", "is_deleted"),
    [
        ("Prune=false", [sample("deployment")], False),
        ("Prune=false", [], True),
        ("Delete=false", [], False),
    ],
)
def test_argo_cd_reads_another_option_when_the_last_manifest_goes(
    options, rest, is_deleted, change, write_policy
):
    marks = f"name: data, annotations: {{argocd.argoproj.io/sync-options: {options}}}"
    write_policy("---\n".join([CLAIM.replace("name: data", marks), *rest]), "m.yaml")
    write_policy(manifest(), "next.yaml")
    after = adopting(None, ARGO, manifest="next.yaml") if rest else policy(None, ARGO)
    found = consequences(change, adopting(None, ARGO), after)
    assert ('"data" is deleted' in texts(found)[0]) == is_deleted


@pytest.mark.parametrize("was_protected", [True, False])
def test_a_manifests_namespace_that_passes_to_fleetgen(
    was_protected, change, write_policy, fleetgen
):
    write_policy(NAMESPACE, "m.yaml")
    stays = job(kind="Deployment", namespace="prod")
    sides = ({"w": {"manifest": "m.yaml"}} | stays, stays)
    before, after = (policy(None, FLUX, workloads=side) for side in sides)
    change(before, after)
    if not was_protected:  # as release 1.2.0 rendered it
        file = Path("rendered/prod/manifests/namespace-prod.yaml")
        file.write_text(file.read_text().replace("prune: disabled", "other: disabled"))
        git("commit", "--message=released", str(file))
    first = json.loads(fleetgen("diff", "HEAD", "--format=json").stdout)["consequences"][0]
    assert 'Namespace "prod" moves to another sync stage' in first["text"]
    assert first["losesData"] != was_protected


@pytest.mark.parametrize(
    ("clusters", "fate"),
    [("west", "build is still served by west (in group west)"), (None, "wait in the queue")],
)
def test_jobs_wait_only_when_the_last_set_of_their_label_goes(clusters, fate, change):
    new = rf"\1[{clusters}]}}\n" if clusters else ""
    sides = edited("diff/diff-says-jobs-will-wait", r"(  build.*)\[east, west\]}\n", new)
    assert texts(consequences(change, *sides), "deletion")[0].endswith(fate)


def test_a_change_of_architecture_is_named(change):
    sides = edited("diff/diff-silent-on-architecture", "c7i.8xlarge", "m7g.8xlarge")
    [text] = texts(consequences(change, *sides), "pod-traits")
    assert text.startswith('runner "build" goes from amd64 to arm64')


def test_a_change_of_priority_is_named(change):
    sides = (
        policy(runners={"ci": {"borrowGpuNodes": each}}) for each in (True, {"preemptible": True})
    )
    [text] = texts(consequences(change, *sides), "pod-traits")
    assert re.fullmatch('runner "ci" goes from the default priority to .* may evict it', text)


def test_a_merge_does_not_configure_a_plugin_that_is_not_ours(change):
    sharing = "l4: {sharing: {strategy: time-slicing, replicas: 4, rename: true}, "
    said = texts(
        consequences(change, *edited("diff/sharing-that-nothing-applies", "l4: {", sharing))
    )
    steps = "\n".join(each for each in said if each.startswith("before the merge"))
    assert 'device plugin on the nodes of pool "l4" to advertise 4 nvidia.com/gpu.shared' in steps
    assert "feature gate `NodeOverlay`" in steps
    assert not any(each.startswith('pool "l4" stops') for each in said)


def steps_of(change, before, after):
    """Return the commands that `diff` gives, in order."""
    found = json.loads(change(before, after, "--format=json"))["consequences"]
    return [line for each in found for line in each["commands"] if not line.startswith("#")]


def test_a_renamed_flux_cluster_suspends_every_release_before_it_deletes_anything(change):
    sides = edited("sync/flux-cluster-renamed", "  old:", "  new:")
    stages, releases, deletion, root = steps_of(change, *sides)
    assert stages.startswith("flux suspend kustomization old.root old.controllers")
    assert releases.startswith("flux suspend helmrelease old.controller.arc old.runner.build ")
    assert "helmrelease.helm.toolkit.fluxcd.io/old.runner.build" in deletion
    assert "kustomization.kustomize.toolkit.fluxcd.io/old.runners" in deletion
    assert root == "kubectl apply -f rendered/new/gitops/root.yaml"


def test_a_renamed_cluster_neither_loses_nor_gains_its_objects(change):
    found = consequences(change, *edited("sync/flux-cluster-renamed", "  old:", "  new:"))
    assert dict(found).keys() == {"sync"}


@pytest.mark.parametrize(
    ("tool", "controller", "first"),
    [
        ("flux", "install: false", "flux suspend helmrelease c.controller.arc "),
        ("flux", "release: arc2", "flux suspend kustomization c.controllers "),
        ("argocd", "install: false", "kubectl annotate application.argoproj.io/c.controller.arc "),
        ("argocd", "release: arc2", "kubectl annotate application.argoproj.io/c.root "),
    ],
)
def test_the_object_that_would_install_an_old_controller_again_is_named(
    tool, controller, first, change
):
    arc = f"github-app, controller: {{{controller}}}"
    sides = edited("sync/controller-removed-by-hand-comes-back", "github-app", arc)
    steps = steps_of(change, *(side.replace("tool: flux", f"tool: {tool}") for side in sides))
    assert steps[0].startswith(first)
    assert any(re.match(r"kubectl delete \S+/c.controller.arc ", each) for each in steps)


def test_a_removed_scheduler_is_deleted_with_its_application(change):
    text = change(policy(None, ARGO | {"scheduler": {}}), policy(None, ARGO))
    steps = [line.strip() for line in text.splitlines()]
    assert "kubectl delete application.argoproj.io/prod.scheduler --namespace argocd" in steps
    assert not any(each.startswith("kubectl delete namespace") for each in steps)
    assert any("deployment.apps/fleetgen-scheduler" in each for each in steps)
    assert any("clusterrole.rbac.authorization.k8s.io/fleetgen:fleetgen-" in each for each in steps)


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_only_argo_cd_leaves_the_operators_old_config(tool, change):
    sides = edited("sync/argo-sharing-edit-never-synced", "replicas: 4", "replicas: 8")
    steps = steps_of(change, *(side.replace("argocd", tool) for side in sides))
    values = Path("rendered/c/values/gpu-operator.yaml").read_text()
    old = re.search(r"device-plugin-[0-9a-f]{10}", values)[0]
    assert steps == [f"kubectl delete configmap/{old} --namespace gpu-operator"] * (
        tool == "argocd"
    )


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_only_argo_cd_needs_two_merges_for_a_new_scheduler(tool, change):
    after, before = edited("sync/argo-scheduler-not-first", r" +scheduler: .*\n", "")
    said = texts(consequences(change, *(side.replace("argocd", tool) for side in (before, after))))
    assert any("Take two merges" in each for each in said) == (tool == "argocd")


def test_argo_cd_needs_two_merges_for_a_new_allocator(change):
    def fleet(allocator):
        return policy(
            {"l4": gpus("l4", allocator=allocator)}, ARGO, workloads=job(kind="Deployment", gpu=1)
        )

    said = texts(consequences(change, fleet("device-plugin"), fleet("dra")), "sync")
    assert any("before dra-driver-nvidia-gpu" in each and "two merges" in each for each in said)


def test_a_hand_over_from_helm_ends_with_taking_helms_fields(change):
    after, before = edited("sync/argo-plain-helm-hand-over", r" +gitops: .*\n", "")
    root, *releases = steps_of(change, before, after)
    assert root == "kubectl apply -f rendered/c/gitops/root.yaml"
    assert [each.split(";")[0] for each in releases] == [
        "for release in arc",
        "for release in build",
    ]
    assert all('select(.manager == "helm")' in each for each in releases)


def test_removing_a_runner_that_an_earlier_release_rendered_warns_of_its_jobs(change, fleetgen):
    assert "killed" not in change(
        *edited("sync/argo-removal-kills-running-jobs", r"  old: .*\n", "")
    )
    file = Path("rendered/c/gitops/runners/release-old.yaml")
    file.write_text(file.read_text().replace("/background", ""))
    git("commit", "--message=released", str(file))
    assert "Its running jobs are killed" in fleetgen("diff", "HEAD").stdout


def test_a_name_stays_text_in_a_command_and_in_its_code_block(change, write_policy):
    write_policy(
        'apiVersion: x.io/v1\nkind: T\nmetadata: {name: "a; rm $(b)\\n```\\n# c"}\n', "m.yaml"
    )
    output = change(adopting(), policy(), "--format=markdown")
    script = "kubectl delete $'t.x.io/a; rm $(b)\\n```\\n# c' --namespace default"
    assert f"  ```sh\n  {script}\n  ```\n" in output


def test_a_cluster_that_moves_to_another_policy_is_not_deleted(change, write_policy, fleetgen):
    before = policy(None, FLUX, workloads=job(kind="Deployment"))
    change(before, before.replace("  prod:", "  dev:"))
    write_policy(before, "prod.yaml")
    output = fleetgen("diff", "HEAD").stdout
    assert 'dev: Deployment "job"' in output
    assert "prod" not in output


def test_a_controller_that_is_managed_elsewhere_is_not_uninstalled_by_a_paste(change):
    sides = (
        policy(None, {"arc": {"controller": {"install": install}}}, runners={"ci": {}})
        for install in (True, False)
    )
    assert steps_of(change, *sides) == []


def test_a_removed_cluster_only_lets_go(change):
    before, after = edited("diff/diff-says-jobs-will-wait", r"  east: .*\n|east, ", "")
    steps = steps_of(change, before.replace("east: {", "east: {gitops: {tool: flux}, "), after)
    assert [each.split()[1] for each in steps] == ["suspend", "suspend", "delete"]


@pytest.mark.parametrize("tool", ["argocd", "flux"])
def test_the_steps_for_a_release_need_no_valid_policy_at_the_base(
    tool, change, fleetgen, write_policy
):
    arc = "github-app, controller: {release: arc2}"
    sides = edited("sync/controller-removed-by-hand-comes-back", "github-app", arc)
    before, after = (side.replace("tool: flux", f"tool: {tool}") for side in sides)
    expected = steps_of(change, before, after)
    write_policy(before + "refusedNow: 1\n")
    git("commit", "--all", "--message=refused")
    write_policy(after)
    found = json.loads(fleetgen("diff", "HEAD", "--format=json").stdout)["consequences"]
    assert [line for each in found for line in each["commands"] if line[0] != "#"] == expected


def test_renaming_a_set_that_an_earlier_release_rendered_warns_of_its_jobs(change, fleetgen):
    sides = edited(
        "sync/argo-removal-kills-running-jobs", "  old: {", "  old: {arc: {prefix: a-}, "
    )
    assert "killed" not in change(*sides)
    file = Path("rendered/c/gitops/runners/release-old.yaml")
    file.write_text(file.read_text().replace("/background", ""))
    git("commit", "--message=released", str(file))
    assert "Its running jobs are killed" in fleetgen("diff", "HEAD").stdout


def test_a_long_script_leaves_every_step_in_the_comment(change):
    before = policy(None, ARGO, runners={f"linux-large-{n}": {"max": 1} for n in range(30)})
    text = change(before, before.replace("  prod:", "  east:"), "--format=markdown")
    assert "and its children from what they installed" in text
    assert "kubectl apply -f rendered/east/gitops/root.yaml" in text


def test_a_scheduler_that_only_moves_goes_as_soon_as_the_new_one_runs(change):
    sides = (policy(None, {"scheduler": keys}) for keys in ({}, {"namespace": "other"}))
    text = change(*sides)
    assert "delete it as soon as the new one runs" in text
    assert "once no pod" not in text


def test_a_node_class_has_no_namespace(change, write_policy):
    write_policy(
        "apiVersion: karpenter.k8s.aws/v1\nkind: EC2NodeClass\nmetadata: {name: a}\n", "m.yaml"
    )
    found = consequences(change, *(adopting(None, FLUX, namespace=name) for name in "ab"))
    assert not any("EC2NodeClass" in each for each in texts(found))


def test_a_plugin_that_becomes_the_users_own_keeps_its_config_labels(change):
    pools = {"l4": gpus("l4", sharing={"strategy": "mps", "replicas": 2, "rename": True})}
    clusters = ({"provider": "generic", "devicePlugin": {"install": x}} for x in ("helm", "none"))
    sides = (policy(pools, each) for each in clusters)
    assert "device-plugin.config from" not in change(*sides)
