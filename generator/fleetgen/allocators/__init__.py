"""The ways of handing out GPUs."""

from fleetgen.allocators import device_plugin, dra, koordinator

_ALL = (device_plugin.DevicePlugin(), dra.Dra(), koordinator.Koordinator())
ALLOCATORS = {each.name: each for each in _ALL}
RENDERERS = (device_plugin.output.render, dra.output.render, koordinator.output.render)
