"""An error quotes nothing of a file that is no policy or manifest. Every value here is made up."""

import pytest

from tests.support import HEAD

KUBECONFIG = """\
apiVersion: v1
kind: Config
clusters: [{name: leak}]
leak-users: [{name: leak, user: {a: leak}}]
"""
FILES = {
    "dotenv": "A=leak\nB=leak\n",
    "key": "-----BEGIN THING-----\nleak\n-----END THING-----\n",
    "list": "- leak\n",
    "keys": "leak: a\n",
    "json": '{"leak": "a", "leak": "b"}',
    "kubeconfig": KUBECONFIG,
    "kubeconfig-with-an-error": KUBECONFIG + "a: *leak\n",
    "foreign-version": "apiVersion: leak/v1\n",
    "text-in-a-section": "profiles: leak\n",
    "one-familiar-key": "profiles: {leak: leak}\nleak-a: 1\nleak-b: 2\n",
    "second-document": "x-a: 1\n---\nleak\n",
    "duplicate-key": "leak: a\nleak: b\n",
    "tag": "a: !leak\n",
    "tag-handle": "a: !leak!b c\n",
    "alias": "*leak\n",
    "merge-key": "<<: leak\n",
    "secret-with-an-error": "apiVersion: v1\nkind: Secret\nmetadata: {}\ndata: {a: *leak}\n",
    "control-character": "leak\x01",
}
NAMING = {"include": "include: [other]", "manifest": "workloads: {w: {manifest: other}}"}


@pytest.fixture
def lint(fleetgen, write_policy):
    def lint(key, content):
        write_policy(content, "other")
        write_policy(f"{HEAD}clusters: {{prod: {{}}}}\n{NAMING[key]}\n")
        result = fleetgen("lint")
        assert result.exit_code == 1
        return result.output

    return lint


@pytest.mark.parametrize("key", NAMING)
@pytest.mark.parametrize("name", FILES)
def test_the_error_names_both_files_and_quotes_neither(key, name, lint):
    output = lint(key, FILES[name])
    assert "leak" not in output
    assert all(part in output for part in ("policies/fleet.yaml:5:", "policies/other:", "fix: "))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("runner: {ci: {}}", "did you mean `runners`?"),
        ("runners: {ci: {}}\nprofile: {}", 'other:2:1: error[unknown-key]: unknown key "profile"'),
        ("runners:\n  ci: *base\n", "other:2:3: error[invalid-yaml]: *base does not refer"),
        ("runners: {a: {}, a: {}}", 'error[duplicate-key]: "a" is already defined'),
        ("apiVersion: fleetgen/v1\na: 1\nb: 2", 'unknown key "b"'),
    ],
)
def test_a_mistake_in_an_included_policy_is_still_explained(content, expected, lint):
    assert expected in lint("include", content)


def test_a_main_file_of_plain_text_is_not_quoted(fleetgen, write_policy):
    write_policy(FILES["dotenv"])
    output = fleetgen("lint").output
    assert ("cannot be plain text" in output, "leak" in output) == (True, False)
