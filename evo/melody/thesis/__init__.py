"""The melody trees of Jensen, "Evolutionary Music Composition" (NTNU, 2011). docs/thesis.md describes the method."""
