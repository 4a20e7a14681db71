# What NVIDIA's device plugin advertised for each config: v0.20.0 (`stock`) and the head of its PR 1787
# (`patched`), run against a fake NVML. `exits` is a config on which the plugin or its MPS daemon stops.
ts-uniform:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-rename-by-default:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"renameByDefault": true, "failRequestsGreaterThanOne": true, "resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}}
  stock: {"advertised": {"nvidia.com/gpu.shared": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu.shared": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-replicas-1:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 1}]}}}
  stock: {"exits": true}
  patched: {"exits": true}
ts-2-and-8-same-name:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": [0]}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 12}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-2-and-8-renamed:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": [0], "rename": "gpu-large"}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1], "rename": "gpu-small"}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu-large": 2, "nvidia.com/gpu-small": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-2-and-8-rename-by-default:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"renameByDefault": true, "resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": [0]}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1]}]}}}
  stock: {"advertised": {"nvidia.com/gpu.shared": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu.shared": 10}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-subset:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": [0]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 12}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 6}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-subset-rename-by-default:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"renameByDefault": true, "resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": [0]}]}}}
  stock: {"advertised": {"nvidia.com/gpu.shared": 12}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu.shared": 4}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-subset-uuid-custom-name:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": ["GPU-00000000-0000-0000-0000-000000000001"], "rename": "gpu-ci"}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 12}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu-ci": 4}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-all-plus-override:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": "all"}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 11}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-count-selector:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"renameByDefault": true, "resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": 1}]}}}
  stock: {"advertised": {"nvidia.com/gpu.shared": 12}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu.shared": 4}, "labels": {"nvidia.com/gpu.count": "3", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-index-missing:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": [5]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"exits": true}
ts-empty-device-list:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": []}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-unknown-resource:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/a100", "replicas": 4}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 2}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "1", "nvidia.com/gpu.sharing-strategy": "none"}}
  patched: {"advertised": {"nvidia.com/gpu": 2}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "1", "nvidia.com/gpu.sharing-strategy": "none"}}
resources-pattern-mixed-models:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "Tesla T4"}]
  config: {"version": "v1", "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/t4", "replicas": 4}]}}, "resources": {"gpus": [{"pattern": "*A100*", "name": "a100"}, {"pattern": "*T4*", "name": "t4"}]}}
  stock: {"advertised": {"nvidia.com/gpu": 2}}
  patched: {"advertised": {"nvidia.com/gpu": 2}}
ts-mig-mixed:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB", "mig": ["1g.5gb", "1g.5gb", "3g.20gb"]}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "flags": {"migStrategy": "mixed"}, "sharing": {"timeSlicing": {"resources": [{"name": "nvidia.com/mig-1g.5gb", "replicas": 2}, {"name": "nvidia.com/gpu", "replicas": 3}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 3, "nvidia.com/mig-1g.5gb": 4, "nvidia.com/mig-3g.20gb": 1}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "3", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
  patched: {"advertised": {"nvidia.com/gpu": 3, "nvidia.com/mig-1g.5gb": 4, "nvidia.com/mig-3g.20gb": 1}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "3", "nvidia.com/gpu.sharing-strategy": "time-slicing"}}
ts-mig-index:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB", "mig": ["1g.5gb", "1g.5gb", "3g.20gb"]}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "flags": {"migStrategy": "mixed"}, "sharing": {"timeSlicing": {"renameByDefault": true, "resources": [{"name": "nvidia.com/mig-1g.5gb", "replicas": 4, "devices": ["0:1"]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 1, "nvidia.com/mig-1g.5gb.shared": 8, "nvidia.com/mig-3g.20gb": 1}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "1", "nvidia.com/gpu.sharing-strategy": "none"}}
  patched: {"advertised": {"nvidia.com/gpu": 1, "nvidia.com/mig-1g.5gb": 1, "nvidia.com/mig-1g.5gb.shared": 4, "nvidia.com/mig-3g.20gb": 1}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "1", "nvidia.com/gpu.sharing-strategy": "none"}}
mps-uniform:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 4}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "mps"}}
  patched: {"advertised": {"nvidia.com/gpu": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "mps"}}
mps-17-on-v100:
  gpus: [{"name": "Tesla V100-SXM2-16GB"}]
  config: {"version": "v1", "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 17}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 17}, "exits": true}
  patched: {"advertised": {"nvidia.com/gpu": 17}, "exits": true}
mps-and-time-slicing:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2}]}, "timeSlicing": {"resources": [{"name": "nvidia.com/gpu", "replicas": 8}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 4}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
  patched: {"advertised": {"nvidia.com/gpu": 4}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
mps-mig-mixed:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "flags": {"migStrategy": "mixed"}, "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2}]}}}
  stock: {"exits": true}
  patched: {"exits": true}
mps-mig-single:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB", "mig": ["3g.20gb", "3g.20gb"]}]
  config: {"version": "v1", "flags": {"migStrategy": "single"}, "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2}]}}}
  stock: {"exits": true}
  patched: {"exits": true}
mps-2-and-8-same-name:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": [0]}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1]}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
  patched: {"advertised": {"nvidia.com/gpu": 12}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
mps-2-and-8-renamed:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"mps": {"resources": [{"name": "nvidia.com/gpu", "replicas": 2, "devices": [0], "rename": "gpu-large"}, {"name": "nvidia.com/gpu", "replicas": 8, "devices": [1], "rename": "gpu-small"}]}}}
  stock: {"advertised": {"nvidia.com/gpu": 16}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB-SHARED", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
  patched: {"advertised": {"nvidia.com/gpu": 2, "nvidia.com/gpu-large": 2, "nvidia.com/gpu-small": 8}, "lacksMpsDaemon": true, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "2", "nvidia.com/gpu.sharing-strategy": "mps"}}
mps-subset-rename-by-default:
  gpus: [{"name": "NVIDIA A100-SXM4-40GB"}, {"name": "NVIDIA A100-SXM4-40GB"}]
  config: {"version": "v1", "sharing": {"mps": {"renameByDefault": true, "resources": [{"name": "nvidia.com/gpu", "replicas": 4, "devices": [0]}]}}}
  stock: {"advertised": {"nvidia.com/gpu.shared": 8}, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "mps"}}
  patched: {"advertised": {"nvidia.com/gpu": 1, "nvidia.com/gpu.shared": 4}, "lacksMpsDaemon": true, "labels": {"nvidia.com/gpu.count": "2", "nvidia.com/gpu.memory": "40960", "nvidia.com/gpu.product": "NVIDIA-A100-SXM4-40GB", "nvidia.com/gpu.replicas": "4", "nvidia.com/gpu.sharing-strategy": "mps"}}
