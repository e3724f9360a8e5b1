"""What surrounds the screens: starting, opening, help and the palette."""
