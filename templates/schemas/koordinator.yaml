# Koordinator's chart. render/schema.py explains the `x-` keys.
koordinator:
  x-version: 1.8.0
  x-keys: >-
    crds installation featureGates imageRepositoryHost imagePullSecrets koordlet manager
    webhookConfiguration serviceAccount scheduler descheduler deviceDaemon
