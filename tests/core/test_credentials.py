"""What counts as a credential. Every value here is made up."""

import base64
import time

import pytest

from fleetgen.core.credentials.documents import find_credentials
from fleetgen.core.credentials.text import credentials_in
from fleetgen.core.source import Node, Position
from tests.support import adopting

X = "Zq7LEAKmn4"
LONG = X * 4

SECRET_NAMES = """API_TOKEN SECRET OPENAI_KEY PGPASSWORD MYSQL_PWD GH_PAT DB_PASS SSHPASS NPM_TOKEN_RO
    GPG_PASSPHRASE AWS_SECRET_ACCESS_KEY WANDB_API_KEY clientSecret apiKey github_app_private_key
    X-Api-Key Authorization Cookie SENTRY_DSN SLACK_WEBHOOK_URL TEAMS_WEBHOOK DOCKER_AUTH KEY
    REGISTRY_CREDS SIGNING_KEY_BASE64 example.com/api-token password2 API_KEY_PROD ENCRYPTION_KEY_V2
    OPENAI_KEY_PROD NO_REPLY_PASSWORD VAULT_SECRET_ID GITHUB_TOKEN_USER DBPASS API_TOKENS SSH_HOST_KEY
    ACTIONS_RUNNER_INPUT_JITCONFIG SQL_CONNECTION_STRING""".split()
SECRET_TEXTS = [
    *(
        f"{prefix}{LONG}"
        for prefix in "ghp_ github_pat_ glpat- hf_ sk-proj- xoxb-1-2- AIza".split()
    ),
    "AKIA" + "LEAK" * 4,
    f"eyJ{X}.eyJ{X}.{X}",
    f"-----BEGIN OPENSSH {'PRIVATE'} KEY-----\n{X}",
    *(f"http://u:{odd}@proxy.example.com:3128" for odd in (X, f"pa${X}", f"a/{X}", f"a#{X}")),
    *(f"http://u:{odd}@proxy.example.com" for odd in (f"a@{X}", f"${X}", f"a {X}", f"12!{X}")),
    f"redis://:{X}@cache:6379/0",
    f"https://{X}@example.com/x",
    f"https://{X}:x-oauth-basic@example.com/x",
    f"me:{X}@proxy.example.com:3128",
    f"me:{X}@tcp(db)/app",
    f"https://store.example.com/c?sv=1&sig={X}",
    f"https://bucket.example.com/o?X-Amz-Signature={X}",
    f"https://example.com/api?a=1&access_token={X}",
    f"https://hooks.slack.com/services/T0/B0/{X}",
    f"https://discord.com/api/webhooks/1/{X}",
    f"https://example.webhook.office.com/webhookb2/{X}",
    f"https://chat.example.com/hooks/{LONG}",
    f"mysql -uroot -p{X} app",
    f"curl -H 'Authorization: Basic {X}' example.com",
    f'curl -H "Authorization: token {X}" example.com',
    f"curl -H PRIVATE-TOKEN:{X} example.com",
    f"curl --user me:{X} example.com",
    f"docker login -u me -p {X}",
    f"echo {X} | docker login --password-stdin",
    f"sshpass -p '{X}' ssh host",
    f"redis-cli -h cache -a {X}",
    f"wandb login --relogin {X}",
    f"./config.sh --url https://example.com --token {X}",
    f"kubectl create secret generic s --from-literal=password={X}",
    f"aws configure set aws_secret_access_key {X}",
    f"npm config set //example.com/:_authToken {X}",
    f"machine example.com login me password {X}",
    f"openssl enc -pass pass:{X}",
    f"export DB_PASSWORD='two words {X}'",
    f"export DB_PASSWORD='${X}'",
    f"java -Dtrust.password={X} -jar app.jar",
    f"AccountName=a;AccountKey={X}==;",
    f'{{"auths": {{"r.io": {{"auth": "{X}"}}}}}}',
    f'curl -d "{{\\"password\\": \\"{X}\\"}}"',
    f"env:\n- name: TOKEN\n  value: {X}\n",
    f"nats://{X}@example.com:4222",
    f"postgres://me:12345/{X}@db/app",
    f"./config.sh --token \\\n  {X}",
    f"docker login -u me \\\n  -p {X}",
    f"docker login --password-stdin <<< {X}",
    f"curl -fsSLu me:{X} example.com",
    *(f"curl -H 'Authorization: {scheme} {X}'" for scheme in ("basic", "Bot", "Splunk")),
    f"curl -H api-key:{X}",
    f"aws_secret_access_key     = {X}",
    f"password:\n  {X}",
    f"<password>{X}</password>",
    f"os.environ['API_TOKEN'] = '{X}'",
    f"db:\n  password: {X}\n",
    f"params:\n- key: password\n  value: {X}\n",
    f'[{{"Key": "db.password", "Value": "{X}"}}]',
    f"--parameters ParameterKey=DbPassword,ParameterValue={X}",
    f'<add key="ApiToken" value="{X}"/>',
    f"<name>fs.s3a.secret.key</name>\n  <value>{X}</value>",
    f"requirepass {X}",
    f'port 6379\nmasterauth "two {X}"\nsave 60 1\n',
    f"port 6379 requirepass {X} save 60 1",
    f"user worker on ~jobs:* +@all >{X}",
    f"sentinel auth-pass main {X}",
    f"[OUTPUT]\n    HTTP_Passwd   a!{X}\r\n    Port 443\n",
    f"authentication {{\n\tauth_pass\t{X}-1  # shared\n}}",
    f"rootpw {X}",
    f"machine example.com\n  login me\n  password {X}%\n",
    f"user admin insecure-password {X} groups a",
    f"stats auth admin:{X}",
    f'proxy_set_header Authorization "Basic {X}";',
    f"proxy_set_header X-Api-Key {X};",
    f"SetEnv DB_PASSWORD {X}",
]
ORDINARY = [
    ("TOKENIZERS_PARALLELISM", "false"),
    ("TOKENIZER", "meta-llama/Llama-3.1-8B"),
    ("MAX_TOKENS", "4096"),
    ("TOKEN_LIMIT", "128000"),
    ("PAD_TOKEN", "[PAD]"),
    ("TOKEN_FILE", "token.txt"),
    ("TOKEN_URL", "https://example.com/oauth/token"),
    ("CACHE_KEY", "linux-v2"),
    ("SSH_PUBLIC_KEY", "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAA me@example.com"),
    ("SSH_AUTH_SOCK", "agent.sock"),
    ("TLS_AUTH", "none"),
    ("AUTHOR", "someone"),
    ("BYPASS_CACHE", "always"),
    ("GOOGLE_APPLICATION_CREDENTIALS", "/var/run/Secrets/key.json"),
    ("GITHUB_TOKEN", "$(FROM_SECRET)"),
    ("Authorization", "Bearer $(TOKEN)"),
    ("secret", "github-app"),
    ("secretName", "tls-2024"),
    ("githubConfigSecret", "app"),
    ("key", "nvidia.com/gpu"),
    ("topologyKey", "kubernetes.io/hostname"),
    ("vault.hashicorp.com/agent-inject-secret-db", "secret/data/db"),
    ("MODEL", "sk-learn-benchmarks-2024"),
    ("COMMIT", "73da68ca" * 5),
    ("image", "example.com:5000/vault-token:1.2@sha256:" + "ab12" * 16),
    ("image", "runner:2@sha256:" + "12ab" * 16),
    ("INDEX", "http://npm.example.com:4873/@scope/package"),
    ("HTTPS_PROXY", "http://$(USER):$(PASSWORD)@proxy.example.com:3128"),
    ("DATABASE", "postgres://app@db:5432/app"),
    ("ROLE", "arn:aws:secretsmanager:us-east-1:1:secret:db"),
    ("SCRIPT", "export TOKEN=`cat /t`; git clone ssh://git@example.com/x"),
    ("SCRIPT", 'echo "$TOKEN" | docker login -u me --password-stdin && mkdir -p out'),
    ("SCRIPT", 'curl -H "Authorization: Bearer ${TOKEN}" example.com'),
    ("SCRIPT", "docker run -u 1000:1000 -p 80:80 app --max-tokens 4096 --token-file t"),
    ("ACTIONS_RUNNER_HOOK_JOB_STARTED", "/etc/hooks/job-started-cleanup-v2"),
    ("GOOGLE_APPLICATION_CREDENTIALS", "creds.json"),
    ("SECRET_BACKEND", "vault"),
    ("TOKEN_LIFETIME", "3600"),
    ("PASS_THRESHOLD", "0.95"),
    ("image", "docker://alpine:3.18@sha256:" + "ab12" * 16),
    ("REPOSITORY", "https://first.last@example.com/x/y.git"),
    ("SCRIPT", "docker run --name mongo -p 27017:27017 -u runner:docker mongo"),
    ("SCRIPT", "docker build --secret id=npm,src=.npmrc ."),
    ("SCRIPT", 'echo "no token: skipping"'),
    ("CONFIG", "secret:\n  name: tls\n"),
    ("CONFIG", "proxy_pass http://backend;\nfastcgi_pass php:9000;\nuwsgi_pass backend01;"),
    ("CONFIG", "ssl_certificate_key /etc/tls/tls.key;\nauth_basic off;\nserver_tokens off;"),
    ("CONFIG", "PasswordAuthentication no\nHostKey /etc/ssh/host_key\nauth required pam_env.so"),
    ("CONFIG", "requirepass ${REDIS_PASSWORD}\nmasterauth $(PASSWORD)\npassword_file users.db"),
    ("SCRIPT", "get_token registry01\npasswd runner\nkubectl get secret tls2024\npass # later"),
    ("description", "Password rotation"),
    ("description", "Rotates the\ntoken daily.\n"),
    ("description", "Needs a token: see the wiki. The bearer token is mounted."),
]


def found_in(data):
    return [each.text for each in find_credentials(Node.of(data, Position("")))]


@pytest.mark.parametrize("name", SECRET_NAMES)
def test_by_name(name):
    assert credentials_in(X, name) == (X,)
    assert found_in({"env": [{"name": name, "value": X}], "other": {name: X}}) == [X, X]


@pytest.mark.parametrize("text", SECRET_TEXTS)
def test_by_form_and_no_part_is_left(text):
    for secret in credentials_in(text):
        text = text.replace(secret, "")
    assert "LEAK" not in text


@pytest.mark.parametrize(("name", "value"), ORDINARY)
def test_ordinary_values(name, value):
    assert credentials_in(value, name) == ()


@pytest.mark.parametrize(
    "container",
    [
        {"args": ["--verbose", "--api-key", X]},
        {"command": ["docker", "login", "-p", X]},
        {"command": ["redis-cli"], "args": ["-a", X]},
    ],
)
def test_a_word_of_a_command_is_judged_with_those_before_it(container):
    assert set(found_in(container)) == {X}


@pytest.mark.parametrize(
    "pair",
    [
        {"key": "password", "value": X},
        {"name": "first", "key": "password", "value": X},
        {"Name": "API_TOKEN", "Value": X},
        {"ParameterKey": "DbPassword", "ParameterValue": X},
        {"header": "Authorization", "values": [X]},
        {"name": "password", "default": X},
    ],
    ids=str,
)
def test_by_the_name_that_stands_beside_it(pair):
    assert found_in({"params": [pair]}) == [X]


def test_the_key_of_a_toleration_or_selector_names_no_credential():
    selector = {"key": "auth", "operator": "In", "values": ["oidc"]}
    assert found_in({"tolerations": [{"key": "secret", "value": "team-a"}], "a": selector}) == []


@pytest.mark.parametrize("text", ["requirepass hunter", "login me\npassword hunter\n"])
def test_a_password_directive_may_hold_a_plain_word(text):
    assert credentials_in(text) == ("hunter",)


@pytest.mark.parametrize("form", ["text", "markdown", "json"])
def test_diff_hides_a_directive_and_a_pair(form, change, write_policy):
    def manifest(password):
        return (
            "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, "
            f"data: {{redis.conf: requirepass {password}1}}}}\n---\n"
            "{apiVersion: x.io/v1, kind: T, metadata: {name: t}, "
            f"spec: {{params: [{{key: password, value: {password}2}}]}}}}"
        )

    write_policy(manifest(X), "old.yaml")
    write_policy(manifest(f"new{X}"), "new.yaml")
    output = change(adopting(manifest="old.yaml"), adopting(manifest="new.yaml"), "--format", form)
    assert ("LEAK" in output, "hidden" in output) == (False, True)


def test_base64_is_judged_by_its_content_or_else_by_its_randomness():
    assert credentials_in(base64.b64encode(f'{{"auth": "{X}"}}'.encode()).decode())
    assert not credentials_in(base64.b64encode(b"an ordinary start-up script").decode())
    assert credentials_in(LONG, "OTHER")
    assert not credentials_in(LONG, "SHA384")


@pytest.mark.parametrize(
    "piece",
    [
        *"a A 1 :// ://a: a: token= token sk- sk-_ eyJ - /hooks/ -u $ ' \" @ ${{ \\".split(),
        "login ",
        " ",
        "set ",
        "echo a",
        "name: ",
        "password ",
        "user a on ",
        "key=a ",
    ],
)
def test_time_is_linear(piece):
    def seconds(length):
        start = time.process_time()
        credentials_in(piece * (length // len(piece)) + "\n!", "password_hint_file")
        credentials_in("token=" + piece * (length // len(piece)) + "\n!", "secret")
        return time.process_time() - start

    assert seconds(40_000) < 20 * seconds(4_000) + 0.2
