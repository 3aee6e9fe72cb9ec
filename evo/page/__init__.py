"""map.html: a match as one page that plays, and needs no other file."""
