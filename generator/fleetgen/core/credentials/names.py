"""Decides from the name of a variable, key, flag or header whether its value is a credential."""

import re
from functools import lru_cache

# The field names, in lower case, of pairs such as `{name: TOKEN, value: x}`.
NAME_FIELDS = tuple(
    """name key id param parameter parameterkey parametername option optionname property setting
    variable var field header""".split()
)
VALUE_FIELDS = tuple("value values val default defaultvalue stringvalue parametervalue".split())

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
# These words also match at the end of a longer word, as in PGPASSWORD.
_SECRET_ENDINGS = tuple(
    """token secret password passwd passphrase passcode credential credentials apikey accesskey
    secretkey privatekey authkey sshpass dbpass storepass keypass requirepass jitconfig
    connectionstring masterauth rootpw bindpw authpass""".split()
)
_SECRET_WORDS = frozenset("pass pat pwd psk creds dsn jwt authorization".split())
_SECRET_LAST_WORDS = frozenset(
    "auth bearer cookie webhook sas pw secrets passwords key keys".split()
)
_VARIANTS = frozenset(
    "base b v prod production staging dev test ci ro rw old new".split()
)  # KEY_V2
_SECRET_AFTER = {
    "key": frozenset("api access account private secret license signing encryption ssh".split()),
    "tokens": frozenset(["api", "access", "auth"]),
    "url": frozenset(["webhook", "hook", "sas"]),
    "string": frozenset(["connection"]),
}
# After a secret word, these words locate or describe the secret: TOKEN_FILE, TOKEN_LIMIT.
_POINTING = frozenset(
    "file filename path dir name names ref refs type enabled ttl endpoint".split()
)
_DESCRIBING = frozenset(
    """kind mode method required timeout lifetime expiry expiration seconds days interval url uri host
    server port id arn provider backend manager store policy helper source stdin env header prefix
    length size limit count budget bucket rate threshold version namespace region project user username
    audience issuer algorithm scope scopes sha checksum through with""".split()
)
# Qualifiers that make the next word harmless: CACHE_KEY, PAD_TOKEN.
_OTHER_MEANINGS = {
    word: frozenset(qualifiers.split())
    for words, qualifiers in {
        "key keys": """cache restore sort partition primary foreign public pub topology label
            annotation taint selector object routing group concurrency idempotency config map
            lock shard index project bucket path artifact state input output text metric num parameter""",
        "token": "eos bos pad unk sep mask cls stop start end per max min first next last",
        "pass": "first second single multi one two forward backward",
    }.items()
    for word in words.split()
}
_SWITCH = re.compile(
    r"--?(no|use|skip|enable|disable|allow|ask|recv)-"
)  # such a flag takes no secret
# Names whose value is the name of a Secret, or of a key in one.
_REFERENCE = re.compile(
    r"(?i:(config|pull|existing|tls|inject|cert|auth|env)[_-]?secret)|existing|^-*secrets?$|^secretKey$"
)


def _words(name: str) -> list[str]:
    own_part = name[-200:].rpartition("/")[2]  # ignore an annotation's domain prefix
    return [word.lower() for word in _WORD.findall(own_part)]


@lru_cache(maxsize=4096)
def _after_secret_word(name: str) -> tuple[str, ...] | None:
    """Return the words of a name after its last secret word, or None if it has no secret word."""
    words = _words(name)
    if words in (["key"], ["keys"]) and not name.isupper():
        return None  # a field named `key` holds the key of a label or of a Secret
    for index in reversed(range(len(words))):
        word, before = words[index], words[index - 1] if index else ""
        is_last = _VARIANTS.issuperset(words[index + 1 :])
        if (
            word.endswith(_SECRET_ENDINGS)
            or word in _SECRET_WORDS
            or (word in _SECRET_LAST_WORDS and is_last)
            or before in _SECRET_AFTER.get(word, ())
        ):
            return None if before in _OTHER_MEANINGS.get(word, ()) else tuple(words[index + 1 :])
    return None


def mentions_a_secret(name: str) -> bool:
    """Return whether a key or variable name suggests a secret, as SECRET_ID does.

    Under such a name, a value that looks machine-generated counts as a credential.
    """
    rest = _after_secret_word(name)
    return rest is not None and _POINTING.isdisjoint(rest) and not _SWITCH.match(name)


def is_secret_name(name: str) -> bool:
    """Return whether a key or variable name marks any literal value as a credential."""
    return mentions_a_secret(name) and _DESCRIBING.isdisjoint(_after_secret_word(name) or ())


def names_a_secret_object(name: str) -> bool:
    """Return whether this name's value is usually a Kubernetes Secret's name, not its content."""
    return bool(_REFERENCE.search(name))
