"""Patterns that identify a credential under any name. The group `secret` is the credential.

Every repeat is bounded, or possessive and tried once for each word, so matching takes linear time.
"""

import re

VALUE = r"""(?P<secret>"[^"\n]{1,256}"|'[^'\n]{1,256}'|[^\s"'\\;&<]{1,256}+)"""
GAP = r"(?:[ \t]|\\\n\s{0,40}+){1,40}+"  # between a command's words, or across a `\` line break

_LATER = r"\b(?:\\\n|[^\n;|&]){0,120}?\s"  # further on in the same command
_NO_PORTS = r"(?![0-9]{2,5}(?::[0-9]|\s|$))"  # -p 80:80
_PORT = r"""(?:[0-9]{1,5}|\$[({]?\w{1,64}[)}]?)(?:[\s,;"']|$|[/?](?![\w+=-]{1,64}+@[a-z]))"""
_PREFIXES = """gh[pousr]_ github_pat_ gl(?:pat|rt|dt|ptt|cbt)- hf_ npm_ pypi- sk- [sr]k_live_
    [sr]k_test_ whsec_ xox[a-z]- xapp- nvapi- dckr_pat_ do[opr]_v1_ hv[sbr]\\. glsa_ glc_ gsk_ r8_
    tskey- shpat_ sq[apu]_ wandb_v1_ AIza ya29\\. GOCSPX- SG\\. AKCp AGE-SECRET-KEY-""".split()

_PATTERNS = {
    "a private key": r"(?P<secret>-----BEGIN [A-Z ]{0,20}PRIVATE KEY[\s\S]*+)",
    "a token with a well-known prefix": (
        rf"(?<![A-Za-z0-9])(?P<secret>(?:{'|'.join(_PREFIXES)})"
        r"(?=[\w.-]{0,40}?[A-Za-z0-9]{16})[\w.-]++)"
    ),
    "an AWS, Databricks or Telegram key": (
        r"\b(?P<secret>A[KS]IA[0-9A-Z]{16}|dapi[0-9a-f]{32}|[0-9]{8,10}:AA[\w-]{33})\b"
    ),
    "a JWT": r"(?<![\w-])(?P<secret>eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+)",
    "https://me:anything@host": (
        rf"://[^\s/:?#\[]{{0,128}}+:(?!{_PORT})"
        r"(?P<secret>[^\n@]{1,256}+(?:@[^\s@/]{0,64}+(?=@)){0,8})@(?!sha[0-9]{3}:)"
    ),
    "https://token@host": (
        r"://(?![a-z._-]{1,20}[0-9]?@)(?P<secret>[^\s/:?#@]{1,256}+)(?::|:x-oauth-basic)?@"
    ),
    "me:password@host:3128": (
        r"(?<![\w./:-])[\w.-]{1,64}+:(?!//)(?P<secret>[^\s@]{1,128}+)"
        r"@(?!sha[0-9]{3}:)(?:tcp\(|[\w.-]{1,253}+:[0-9]{2,5}\b)"
    ),
    "a signed URL": (
        r"(?i:[?&;](?:[a-z-]{0,12}-)?(?:sig|signature|key|code|sas)=)(?![a-z]{1,8}\b)" + VALUE
    ),
    "a well-known webhook": (
        r"(?:hooks\.slack\.com|hooks\.zapier\.com|webhook\.office\.com|hc-ping\.com"
        r"|(?:discord(?:app)?\.com/api|outlook\.office\.com)/webhooks?|api\.telegram\.org(?=/bot))"
        rf"/{VALUE}"
    ),
    "any other webhook": (
        r"://\S{1,128}?/(?:web)?hooks?/(?=[\w/-]{0,64}?[0-9])"
        r"(?P<secret>(?:[\w-]{1,32}/){0,3}[\w-]{20,256}+)(?![.\w])"
    ),
    "Bearer x": rf"\b[Bb]earer +(?![a-z]{{1,14}}\b){VALUE}",
    "mysql -px": rf"\b(?:mysql\w{{0,8}}|mariadb|7za?){_LATER}-p{_NO_PORTS}{VALUE}",
    "docker login -p x": rf"\b(?:login|mongo\w{{0,8}}){_LATER}-p(?:{GAP}|=)?+{_NO_PORTS}{VALUE}",
    "sshpass -p x": rf"\bsshpass +-p ?{VALUE}",
    "redis-cli -a x": rf"\bredis-cli{_LATER}-a{GAP}{VALUE}",
    "sqlcmd -P x": rf"\b(?:sqlcmd|zip|unzip|ipmitool|mosquitto_\w{{3}}){_LATER}-P ?{VALUE}",
    "ldapsearch -w x": rf"\bldap\w{{3,6}}{_LATER}-w{GAP}{VALUE}",
    "wandb login x": rf"\b(?:wandb|vault) login +(?:-\S{{1,40}} +){{0,3}}{VALUE}",
    "curl -su me:x": (
        rf"\bcurl{_LATER}(?:-[a-zA-Z]{{0,6}}[uU]|--(?:proxy-)?user=?)(?:{GAP})?"
        rf"""["']?[\w.@${{}}-]{{1,64}}:(?!//){VALUE}"""
    ),
    "--user me:x": (
        r"""(?<!\S)(?:-u|--user)[ =]["']?[\w.@-]{1,64}:(?!//|(?:[0-9]+|[a-z-]+|\$\S+)(?:\s|$))"""
        + VALUE
    ),
    "echo x | login --password-stdin": (
        rf"\b(?:echo|printf) +(?:-n +)?{VALUE} ?\|[^\n;|&]{{0,120}}?(?:-stdin|--with-token|chpasswd)"
    ),
    "login --password-stdin <<< x": rf"(?:-stdin|--with-token){_LATER}<<< ?{VALUE}",
    "Redis: user me on >x": rf"\b(?:user|SETUSER) \S{{1,64}}+ on (?:\S{{1,64}}+ ){{0,8}}?>{VALUE}",
    "Redis: sentinel auth-pass group x": rf"\bsentinel auth-pass \S{{1,64}}+ {VALUE}",
    "HAProxy: stats auth me:x": rf"\bstats auth [^\s:]{{1,64}}+:{VALUE}",
    "openssl -pass pass:x": rf"(?<![\w-])pass:{VALUE}",
}
FORMS = tuple(map(re.compile, _PATTERNS.values()))
