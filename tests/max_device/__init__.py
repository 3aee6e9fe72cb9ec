"""The real Max for Live device, in a stand-in for Live and Max, against a real `ecotone serve` over UDP."""
