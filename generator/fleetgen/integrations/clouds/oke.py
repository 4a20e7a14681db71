"""Oracle's Kubernetes Engine."""

from fleetgen.inventory.provider import AddedTaint, Provider, Spot
from fleetgen.inventory.vocabulary import GPU, INSTANCE_TYPE
from fleetgen.kube.taint import Taint

_PREEMPTIBLE = "oci.oraclecloud.com/oke-is-preemptible"
_SHAPES = {
    r"2": "p100",
    r"3": "v100-16gb",
    r"\.(A10|GU1)": "a10",
    r"\.L40S(-NC)?": "l40s",
    r"4|\.B4|\.A100\.B?40G": "a100-40gb",
    r"\.(A100-v2|A100\.80G|GM4)": "a100-80gb",
    r"\.H100": "h100-80gb",
    r"\.H200": "h200",
    r"\.B200": "b200",
    r"\.B300(\.HS)?": "b300",
    r"\.GB200(-v[0-9])?": "gb200",
    r"\.GB300": "gb300",
    r"\.RTXPRO": "rtx-pro-6000",
    r"\.MI300X": "mi300x",
}

PROVIDER = Provider(
    type_label=INSTANCE_TYPE,
    node_label=GPU,
    fixed_labels={GPU: "true"},
    taints=(Taint(GPU, "present", "NoSchedule"),),
    instance_gpus={rf"[BV]M\.GPU({shape})\.[0-9]+": gpu for shape, gpu in _SHAPES.items()},
    usual_labels=(
        "oci.oraclecloud.com/fault-domain",
        "name",
        "displayName",
        "hostname",
        "internal_addr",
    ),
    added_taints=(
        AddedTaint(Taint("amd.com/gpu", "present", "NoSchedule")),
        AddedTaint(Taint(_PREEMPTIBLE, "", "NoSchedule"), {_PREEMPTIBLE: "true"}),
    ),
    has_own_plugin=True,
    own_plugin_switch="oci.oraclecloud.com/disable-gpu-device-plugin",
    spot=Spot(_PREEMPTIBLE, "true"),
    mark=r"(oci|oke)\.oraclecloud\.com/.*|nvidia\.com/gpu",
    domains=("oraclecloud.com",),
)
