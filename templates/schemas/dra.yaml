# The chart of NVIDIA's DRA driver. render/schema.py explains the `x-` keys.
dra-driver-nvidia-gpu:
  x-version: 0.4.0
  x-keys: >-
    nvidiaDriverRoot nvidiaCDIHookPath altProcDevices nameOverride fullnameOverride
    namespaceOverride selectorLabelsOverride gpuResourcesEnabledOverride allowDefaultNamespace
    resourceApiVersion imagePullSecrets image serviceAccount resources featureGates logVerbosity
    webhook controller kubeletPlugin maskNvidiaDriverParams nvidiaCtkPath
