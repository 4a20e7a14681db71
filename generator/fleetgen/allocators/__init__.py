"""The ways of handing out GPUs."""

from fleetgen.integrations import dra, koordinator
from fleetgen.integrations import nvidia as device_plugin

_ALL = (device_plugin.DevicePlugin(), dra.Dra(), koordinator.Koordinator())
ALLOCATORS = {each.name: each for each in _ALL}
RENDERERS = (device_plugin.output.render, dra.output.render, koordinator.output.render)
