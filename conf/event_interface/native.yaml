name: native
detector: gazebench.events.Native
