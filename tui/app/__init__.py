"""The terminal app. It shows the stage and sends it commands, and holds no music of its own."""
