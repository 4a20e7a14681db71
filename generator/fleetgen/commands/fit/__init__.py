"""`fleetgen fit`: where the pods of manifests that fleetgen did not write can land."""
