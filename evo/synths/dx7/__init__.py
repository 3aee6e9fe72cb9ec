"""The Yamaha DX7, as Dexed plays it."""
