"""`fleetgen fit`: finds the pools where the pods of any manifest can be scheduled."""
