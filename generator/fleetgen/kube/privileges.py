"""Detects pods that Pod Security's `baseline` level rejects, which need a `privileged` namespace."""

from collections.abc import Iterator

from fleetgen.core.data import Json, dig

_CAPABILITIES = frozenset(
    """AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP
    SETUID SYS_CHROOT""".split()
)
_SELINUX_TYPES = ("", "container_t", "container_init_t", "container_kvm_t", "container_engine_t")
_IPV4_SYSCTLS = """ip_local_port_range ip_local_reserved_ports ip_unprivileged_port_start ping_group_range
    tcp_fin_timeout tcp_keepalive_intvl tcp_keepalive_probes tcp_keepalive_time tcp_rmem tcp_syncookies
    tcp_wmem"""
_SYSCTLS = frozenset(
    ["kernel.shm_rmid_forced", *(f"net.ipv4.{name}" for name in _IPV4_SYSCTLS.split())]
)


def is_privileged(template: Json) -> bool:
    """Return whether Pod Security's `baseline` level rejects this pod template."""
    spec = template["spec"]
    containers = [*spec.get("initContainers", ()), *spec["containers"]]
    annotations = dig(template, "metadata", "annotations", default={}).items()
    return (
        any(map(spec.get, ("hostNetwork", "hostPID", "hostIPC")))
        or any("hostPath" in volume for volume in spec.get("volumes", ()))
        or any(
            port.get("hostPort") for container in containers for port in container.get("ports", ())
        )
        or any(any(_hosts_called_by(container)) for container in containers)
        or any(
            _is_unconfined(owner["securityContext"])
            for owner in (spec, *containers)
            if "securityContext" in owner
        )
        or any(
            key.startswith("container.apparmor.") and value == "unconfined"
            for key, value in annotations
        )
    )


def _hosts_called_by(container: Json) -> Iterator[str | None]:
    probes = [value for key, value in container.items() if key.endswith("Probe")]
    for handler in (*probes, *container.get("lifecycle", {}).values()):
        yield from (dig(handler, action, "host") for action in ("httpGet", "tcpSocket"))


def _is_unconfined(context: Json) -> bool:
    selinux = context.get("seLinuxOptions", {})
    return bool(
        context.get("privileged")
        or context.get("procMount") == "Unmasked"
        or dig(context, "windowsOptions", "hostProcess")
        or not _CAPABILITIES.issuperset(dig(context, "capabilities", "add", default=()))
        or not _SYSCTLS.issuperset(sysctl["name"] for sysctl in context.get("sysctls", ()))
        or any(
            dig(context, key, "type") == "Unconfined"
            for key in ("seccompProfile", "appArmorProfile")
        )
        or selinux.get("type", "") not in _SELINUX_TYPES
        or selinux.get("user")
        or selinux.get("role")
    )
