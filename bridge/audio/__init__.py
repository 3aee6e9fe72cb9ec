"""What the user hears with no DAW: auditions, the target, and every lane's loop through its patch."""
